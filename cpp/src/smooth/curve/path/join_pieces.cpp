#include "smooth/curve/path/join_pieces.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/tuning.hpp"
#include "support/range.hpp"

namespace locbayes::curve {
namespace {

// The cubic with the value and slope of each side, its slopes limited so that it cannot swing far.
void add_hermite(Segment left, const Segment& right, double start, double end,
                 Buffer<Segment>& segments) {
  const double gap = end - start;
  const double from = follow(left.f, start - left.origin);
  const double rise = follow(right.f, end - right.origin) - from;
  const double chord = rise / gap;
  const auto excess = [&](const Segment& segment, double at) {
    const double limit = 3 * std::abs(chord);
    return std::clamp(follow(segment.f, at - segment.origin, 1), -limit, limit) - chord;
  };
  const double first = excess(left, start);
  const double second = excess(right, end);
  const Jet f{from, chord + first, -(4 * first + 2 * second) / gap,
              6 * (first + second) / (gap * gap)};

  const double before = left.variance_at(start);
  const double after = right.variance_at(end);
  segments.push_back({start, start, f, before, (after - before) / gap, left.width, false, false});
}

// Whether the segments [first, last) leave the range on their way to the next.
bool swings(const Buffer<Segment>& segments, std::size_t first, std::size_t last,
            const Range& range) {
  for (std::size_t j = first; j < last; ++j) {
    for (const double share : {0.0, 0.25, 0.5, 0.75}) {
      const double f = follow(segments[j].f, share * (segments[j + 1].start - segments[j].origin));
      if (!(f >= range.low && f <= range.high)) return true;
    }
  }
  return false;
}

}  // namespace

void join_pieces(Values x, const std::vector<Break>& breaks, double most_swing, CubicPath& path) {
  const Buffer<Segment>& open = path.segments;
  Range range{kInfinity, -kInfinity};
  for (const Segment& segment : open) {
    if (segment.observed)
      range = {std::min(range.low, segment.f[0]), std::max(range.high, segment.f[0])};
  }
  const double leeway = std::min((range.high - range.low) / 2, most_swing);
  range = tuning::kLimitsSwings ? Range{range.low - leeway, range.high + leeway}
                                : Range{-kInfinity, kInfinity};

  Buffer<Segment> segments;
  segments.reserve(open.size() + 2 * breaks.size());
  auto next_break = breaks.begin();
  Segment segment = open.front();
  for (std::size_t first = 0, last = 1; last < open.size(); first = last++) {
    while (!open[last].observed) ++last;
    Segment next = open[last];
    const Break* here = next.opens ? &*next_break++ : nullptr;
    segments.push_back(segment);
    if (here != nullptr && !here->is_jump()) {
      next.start = x[here->cut];
      add_hermite(segment, next, x[here->cut - 1], next.start, segments);
    } else if (!swings(open, first, last, range)) {
      segments.insert(segments.end(), &open[first + 1], &open[last]);
    } else if (here == nullptr) {
      add_hermite(segment, next, segment.origin, next.origin, segments);
    } else {
      segments.back().f = {segment.f[0], 0, 0, 0};
    }
    if (here != nullptr && here->is_jump()) {
      const double before = follow(next.f, next.start - next.origin);
      if (!(before >= range.low && before <= range.high)) {
        segments.push_back(
            {next.start, next.origin, {next.f[0]}, next.variance, 0, next.width, true, false});
        next.start = next.origin;
      }
    }
    segment = next;
  }
  segments.push_back(segment);
  path.segments = std::move(segments);
}

}  // namespace locbayes::curve
