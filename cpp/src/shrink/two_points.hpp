#pragma once

#include <cmath>

namespace locbayes::shrinkage {

/// The power sums of weighted values that lie close together, measured from the first of them.
/// Gauss's rule then stands for them all with two points that keep their weight and three moments.
struct TwoPoints {
  double origin = 0, weight = 0, d = 0, d2 = 0, d3 = 0;

  void add(double value, double times = 1) {
    if (weight == 0) origin = value;
    const double gap = value - origin;
    weight += times;
    d += times * gap;
    d2 += times * gap * gap;
    d3 += times * gap * gap * gap;
  }

  /// The mean, less the origin.
  double shift() const { return d / weight; }
  double variance() const { return d2 / weight - shift() * shift(); }

  /// Calls `use(value - mean, weight)` on each point, or on the mean alone if the variance is at
  /// most `least`. With g = μ₃/2σ², the points lie at g ± √(g² + σ²).
  template <class Use>
  void each(double least, const Use& use) const {
    const double mean = shift(), spread = variance();
    if (spread <= least) return use(0.0, weight);
    const double g = (d3 / weight - mean * (3 * spread + mean * mean)) / (2 * spread);
    const double root = std::sqrt(g * g + spread);
    for (const double side : {-1.0, 1.0})
      use(g + side * root, weight * (root - side * g) / (2 * root));
  }
};

}  // namespace locbayes::shrinkage
