#include "smooth/curve/path/path.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes::curve {
namespace {

LOCBAYES_VECTORISED void walk(Span<const Segment> segments, std::size_t index, Values x,
                              double scale, double* value, double* sd, double* width) {
  for (std::size_t first = 0, last = 0; first < x.size(); first = last) {
    while (index + 1 < segments.size() && segments[index + 1].start <= x[first] * scale) ++index;
    const double end = index + 1 < segments.size() ? segments[index + 1].start : kInfinity;
    constexpr std::size_t kStride = 16;
    while (last + kStride < x.size() && x[last + kStride] * scale < end) last += kStride;
    while (last < x.size() && x[last] * scale < end) ++last;
    const Segment segment = segments[index];
#pragma omp simd
    for (std::size_t i = first; i < last; ++i)
      value[i] = follow(segment.f, x[i] * scale - segment.origin);
    if (sd == nullptr) continue;
#pragma omp simd
    for (std::size_t i = first; i < last; ++i) {
      sd[i] = std::sqrt(segment.variance_at(x[i] * scale));
    }
    if (width != nullptr) std::fill(width + first, width + last, segment.width / scale);
  }
}

}  // namespace

std::size_t CubicPath::find(double x) const {
  const auto after =
      std::upper_bound(segments.begin() + 1, segments.end(), x,
                       [](double at, const Segment& segment) { return at < segment.start; });
  return after - segments.begin() - 1;
}

Jet CubicPath::jet(double x) const {
  const Segment& segment = segments[find(x)];
  const double distance = x - segment.origin;
  return {follow(segment.f, distance), follow(segment.f, distance, 1),
          follow(segment.f, distance, 2), segment.f[3]};
}

template <class Visit>
void CubicPath::in_jump_intervals(Values x, double scale, Visit visit) const {
  auto interval =
      std::partition_point(jump_intervals.begin(), jump_intervals.end(),
                           [&](const JumpInterval& s) { return s.end <= x.front() * scale; });
  for (; interval != jump_intervals.end() && interval->start <= x.back() * scale; ++interval) {
    std::size_t i = std::partition_point(x.begin(), x.end(),
                                         [&](double at) { return at * scale < interval->start; }) -
                    x.begin();
    for (; i < x.size() && x[i] * scale < interval->end; ++i) visit(*interval, i);
  }
}

void CubicPath::evaluate(Values x, double scale, double* value, double* sd, double* width) const {
  walk(segments, find(x.front() * scale), x, scale, value, sd, width);
  in_jump_intervals(x, scale, [&](const JumpInterval& interval, std::size_t i) {
    value[i] += interval.size * (interval.drawn - interval.in_segment);
    if (sd == nullptr) return;
    sd[i] = std::hypot(sd[i], interval.size * std::sqrt(interval.chance * (1 - interval.chance)));
  });
}

// In a jump's interval f is at one of two levels, so the band takes in each level that is likely
// enough.
void CubicPath::band(Values x, double scale, double tail, double* low, double* high) const {
  walk(segments, find(x.front() * scale), x, scale, low, high, nullptr);
  const double z = -normal::quantile(tail);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double reach = z * high[i];
    high[i] = low[i] + reach;
    low[i] -= reach;
  }
  in_jump_intervals(x, scale, [&](const JumpInterval& interval, std::size_t i) {
    const double least =
        interval.size * ((1 - interval.chance > tail ? 0 : interval.drawn) - interval.in_segment);
    const double most =
        interval.size * ((interval.chance > tail ? 1 : interval.drawn) - interval.in_segment);
    low[i] += std::min(least, most);
    high[i] += std::max(least, most);
  });
}

}  // namespace locbayes::curve
