#pragma once

#include <cmath>

#include "data/sample.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The limits low ≤ f(x) ≤ high that one row sets.
struct RowLimits {
  double x;
  double low;
  double high;
  Index row;

  /// How far f keeps from the nearer limit.
  double slack(double f) const { return simd::min(f - low, high - f); }
};

/// Row i allows f - offset within [max(y, lowest) - offset - below/√w, y - offset + above/√w].
struct LimitRule {
  double offset = 0;
  double below = 0;
  double above = kInfinity;
  /// The noise's scale, or 0 where that follows f.
  double scale = 0;
  double lowest = -kInfinity;

  /// A posterior that is thinner than this needs a method that can treat rounding. `height` is the
  /// greatest size of a limit that it rests on.
  double thinnest(double height) const {
    return 1e-9 * scale + 1e-14 * (height + std::abs(offset));
  }

  LOCBAYES_INLINE double reading(double y) const { return simd::max(y, lowest) - offset; }
  RowLimits operator()(const Sample& sample, Index i) const {
    const double y = reading(sample.y[i]);
    const double scale = sample.weight.empty() ? 1 : 1 / std::sqrt(sample.weight[i]);
    return {sample.x[i], y - below * scale, y + above * scale, i};
  }
};

}  // namespace locbayes
