#include "smooth/curve/path/path.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes::curve {
namespace {

LOCBAYES_VECTORISED void walk(Span<const Arc> arcs, std::size_t index, Values x, double scale,
                              double* value, double* sd, double* width) {
  for (std::size_t first = 0, last = 0; first < x.size(); first = last) {
    while (index + 1 < arcs.size() && arcs[index + 1].start <= x[first] * scale) ++index;
    const double end = index + 1 < arcs.size() ? arcs[index + 1].start : kInfinity;
    constexpr std::size_t kStride = 16;
    while (last + kStride < x.size() && x[last + kStride] * scale < end) last += kStride;
    while (last < x.size() && x[last] * scale < end) ++last;
    const Arc arc = arcs[index];
#pragma omp simd
    for (std::size_t i = first; i < last; ++i) value[i] = follow(arc.f, x[i] * scale - arc.origin);
    if (sd == nullptr) continue;
#pragma omp simd
    for (std::size_t i = first; i < last; ++i) {
      sd[i] = std::sqrt(arc.variance_at(x[i] * scale));
    }
    if (width != nullptr) std::fill(width + first, width + last, arc.width / scale);
  }
}

}  // namespace

std::size_t Path::find(double x) const {
  const auto after = std::upper_bound(arcs.begin() + 1, arcs.end(), x,
                                      [](double at, const Arc& arc) { return at < arc.start; });
  return after - arcs.begin() - 1;
}

Jet Path::jet(double x) const {
  const Arc& arc = arcs[find(x)];
  const double distance = x - arc.origin;
  return {follow(arc.f, distance), follow(arc.f, distance, 1), follow(arc.f, distance, 2),
          arc.f[3]};
}

template <class Visit>
void Path::on_stairs(Values x, double scale, Visit visit) const {
  auto stair = std::partition_point(stairs.begin(), stairs.end(),
                                    [&](const Stair& s) { return s.end <= x.front() * scale; });
  for (; stair != stairs.end() && stair->start <= x.back() * scale; ++stair) {
    std::size_t i = std::partition_point(x.begin(), x.end(),
                                         [&](double at) { return at * scale < stair->start; }) -
                    x.begin();
    for (; i < x.size() && x[i] * scale < stair->end; ++i) visit(*stair, i);
  }
}

void Path::evaluate(Values x, double scale, double* value, double* sd, double* width) const {
  walk(arcs, find(x.front() * scale), x, scale, value, sd, width);
  on_stairs(x, scale, [&](const Stair& stair, std::size_t i) {
    value[i] += stair.size * (stair.drawn - stair.in_arc);
    if (sd == nullptr) return;
    sd[i] = std::hypot(sd[i], stair.size * std::sqrt(stair.chance * (1 - stair.chance)));
  });
}

// On a stair f is at one of two levels, so the band takes in each level that is likely enough.
void Path::band(Values x, double scale, double tail, double* low, double* high) const {
  walk(arcs, find(x.front() * scale), x, scale, low, high, nullptr);
  const double z = -normal::quantile(tail);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double reach = z * high[i];
    high[i] = low[i] + reach;
    low[i] -= reach;
  }
  on_stairs(x, scale, [&](const Stair& stair, std::size_t i) {
    const double least = stair.size * ((1 - stair.chance > tail ? 0 : stair.drawn) - stair.in_arc);
    const double most = stair.size * ((stair.chance > tail ? 1 : stair.drawn) - stair.in_arc);
    low[i] += std::min(least, most);
    high[i] += std::max(least, most);
  });
}

}  // namespace locbayes::curve
