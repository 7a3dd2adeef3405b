#pragma once

#include <cmath>

#include "data/sample.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// The limits low ≤ f(x) ≤ high that one row sets.
struct Limits {
  double x;
  double low;
  double high;
  Index row;
};

/// Row i allows f - offset within [max(y, lowest) - offset - below/√w, y - offset + above/√w].
struct LimitRule {
  double offset = 0;
  double below = 0;
  double above = kInfinity;
  double lowest = -kInfinity;

  Limits operator()(const Sample& sample, Index i) const {
    const double y = simd::max(sample.y[i], lowest) - offset;
    const double scale = sample.weight.empty() ? 1 : 1 / std::sqrt(sample.weight[i]);
    return {sample.x[i], y - below * scale, y + above * scale, i};
  }
};

}  // namespace locbayes
