#include "smooth/curve/path/seams.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/range.hpp"

namespace locbayes::curve {
namespace {

// The cubic with the value and slope of each side, its slopes limited so that it cannot swing far.
// It is laid as two arcs, with the most doubt where they meet.
void add_seam(Arc left, const Arc& right, double start, double end, Buffer<Arc>& arcs) {
  const double gap = end - start;
  const double from = follow(left.f, start - left.origin);
  const double rise = follow(right.f, end - right.origin) - from;
  const double chord = rise / gap;
  const auto excess = [&](const Arc& arc, double at) {
    const double limit = 3 * std::abs(chord);
    return std::clamp(follow(arc.f, at - arc.origin, 1), -limit, limit) - chord;
  };
  const double first = excess(left, start);
  const double second = excess(right, end);
  const Jet f{from, chord + first, -(4 * first + 2 * second) / gap,
              6 * (first + second) / (gap * gap)};

  const double before = left.variance_at(start);
  const double after = right.variance_at(end);
  const double middle = (before + after) / 2 + rise * rise / 16;
  const double rising = (middle - before) / (gap / 2);
  const double falling = (after - middle) / (gap / 2);
  arcs.push_back({start, start, f, before, rising, left.width, false, false});
  arcs.push_back(
      {start + gap / 2, start, f, after - falling * gap, falling, right.width, false, false});
}

// Whether the arcs [first, last) leave the range on their way to the next.
bool swings(const Buffer<Arc>& arcs, std::size_t first, std::size_t last, const Range& range) {
  for (std::size_t j = first; j < last; ++j) {
    for (const double share : {0.0, 0.25, 0.5, 0.75}) {
      const double f = follow(arcs[j].f, share * (arcs[j + 1].start - arcs[j].origin));
      if (!(f >= range.low && f <= range.high)) return true;
    }
  }
  return false;
}

}  // namespace

void close_seams(Values x, const std::vector<Break>& breaks, double most_swing, Path& path) {
  const Buffer<Arc>& open = path.arcs;
  Range range{kInfinity, -kInfinity};
  for (const Arc& arc : open) {
    if (arc.observed) range = {std::min(range.low, arc.f[0]), std::max(range.high, arc.f[0])};
  }
  const double leeway = std::min((range.high - range.low) / 2, most_swing);
  range = {range.low - leeway, range.high + leeway};

  Buffer<Arc> arcs;
  arcs.reserve(open.size() + 2 * breaks.size());
  auto next_break = breaks.begin();
  Arc arc = open.front();
  for (std::size_t first = 0, last = 1; last < open.size(); first = last++) {
    while (!open[last].observed) ++last;
    Arc next = open[last];
    const Break* here = next.opens ? &*next_break++ : nullptr;
    arcs.push_back(arc);
    if (here != nullptr && !here->is_jump()) {
      next.start = x[here->cut];
      add_seam(arc, next, x[here->cut - 1], next.start, arcs);
    } else if (!swings(open, first, last, range)) {
      arcs.insert(arcs.end(), &open[first + 1], &open[last]);
    } else if (here == nullptr) {
      add_seam(arc, next, arc.origin, next.origin, arcs);
    } else {
      arcs.back().f = {arc.f[0], 0, 0, 0};
    }
    if (here != nullptr && here->is_jump()) {
      const double before = follow(next.f, next.start - next.origin);
      if (!(before >= range.low && before <= range.high)) {
        arcs.push_back(
            {next.start, next.origin, {next.f[0]}, next.variance, 0, next.width, true, false});
        next.start = next.origin;
      }
    }
    arc = next;
  }
  arcs.push_back(arc);
  path.arcs = std::move(arcs);
}

}  // namespace locbayes::curve
