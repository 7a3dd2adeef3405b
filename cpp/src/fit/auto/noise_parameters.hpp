#pragma once

#include <array>

#include "fit/auto/dependence.hpp"
#include "fit/auto/slow_factor.hpp"
#include "fit/auto/tail_shape.hpp"
#include "fit/auto/variance_function.hpp"

namespace locbayes::automatic {

/// Plain Gaussian noise is the default value, but for its scale.
struct NoiseParameters {
  /// At weight 1 the variance is scale · by_level(f) · slow(x).
  double scale = 0;
  VarianceFunction by_level;
  SlowFactor slow;
  /// Below f, and above it
  std::array<TailShape, 2> tails;
  Dependence dependence;

  bool is_steady() const { return by_level.is_flat() && !slow.logarithm; }
  bool is_independent() const { return dependence.long_run == 1 && dependence.shared == 1; }
  bool has_long_tail() const { return tails[0].length > 0 || tails[1].length > 0; }
  const TailShape& tail_of(double residual) const { return tails[residual > 0 ? 1 : 0]; }
};

}  // namespace locbayes::automatic
