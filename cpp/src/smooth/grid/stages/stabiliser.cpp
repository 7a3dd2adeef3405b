#include "smooth/grid/stages/stabiliser.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes::grid {
namespace {

// Beyond the ends it goes on straight. Neighbours mostly share a piece, which spares the search.
void interpolate(const std::vector<double>& from, const std::vector<double>& to, float* values,
                 float* slopes, std::size_t count) {
  std::size_t piece = 0;
  double slope = (to[1] - to[0]) / (from[1] - from[0]);
  for (std::size_t i = 0; i < count; ++i) {
    const double value = values[i];
    if (value < from[piece] || value >= from[piece + 1]) {
      piece = std::upper_bound(from.begin() + 1, from.end() - 1, value) - from.begin() - 1;
      slope = (to[piece + 1] - to[piece]) / (from[piece + 1] - from[piece]);
    }
    values[i] = static_cast<float>(to[piece] + slope * (value - from[piece]));
    slopes[i] = static_cast<float>(slope);
  }
}

}  // namespace

Stabiliser::Stabiliser(const VarianceCurve& variance) {
  if (variance.is_flat()) {
    const double end = kLargestReading / std::sqrt(static_cast<double>(variance.constant));
    f_ = {-kLargestReading, kLargestReading};
    u_ = {-end, end};
    return;
  }
  // With a little more than V, a single count among zeros stays a few standard deviations large,
  // and smoothing on this scale does not lower a faint rate.
  const double added = 0.2 * variance.event * variance.event;
  const auto raw = [&](double f) {
    return variance.constant + f * (variance.linear + f * variance.square);
  };
  const auto at = [&](double f) { return std::max<double>(raw(f), variance.least) + added; };
  double start = 0;
  if (raw(0) <= variance.least)
    start = raw(1) > 0 && variance.square >= 0 ? 1 : -0.5 * variance.linear / variance.square;
  if (!(raw(start) > variance.least)) start = 0;
  f_ = {start};
  u_ = {0};
  // V changes by at most a twentieth from one knot to the next.
  for (const double direction : {-1, 1}) {
    for (bool inside = true; inside;) {
      const double f = f_.back();
      inside = raw(f) > variance.least && std::abs(f) < kLargestReading;
      const double rate = std::abs(variance.linear + 2 * variance.square * f) +
                          std::sqrt(std::abs(variance.square) * at(f));
      const double step = direction * 0.05 * at(f) / rate;
      f_.push_back(f + step);
      u_.push_back(u_.back() + step / std::sqrt(at(f + step / 2)));
    }
    if (direction < 0) {
      std::reverse(f_.begin(), f_.end());
      std::reverse(u_.begin(), u_.end());
    }
  }
}

void Stabiliser::forward(float* values, float* slopes, std::size_t count) const {
  interpolate(f_, u_, values, slopes, count);
}

void Stabiliser::backward(float* values, float* slopes, std::size_t count) const {
  interpolate(u_, f_, values, slopes, count);
}

}  // namespace locbayes::grid
