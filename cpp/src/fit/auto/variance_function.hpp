// How the noise's variance follows f: V = a + b f + c f².
#pragma once

#include <cmath>

#include "locbayes/span.hpp"
#include "support/range.hpp"

namespace locbayes::automatic {

/// (least + u) (1 + curvature u), where u = rate (f - quietest). That spans steady noise, counts,
/// overdispersed counts, noise in proportion to f, and shares.
struct VarianceFunction {
  /// 1, or else 0 if `quietest` is a bound: readings whose mean lies there all equal it.
  double least = 1;
  double quietest = 0;
  /// Negative if the noise grows downward.
  double rate = 0;
  /// -1 if V vanishes again at u = 1, which is then the other bound.
  double curvature = 0;

  bool is_flat() const { return rate == 0; }
  bool vanishes() const { return least == 0; }
  LOCBAYES_INLINE double operator()(double f) const {
    const double u = simd::max((f - quietest) * rate, 0.0);
    return simd::max((least + u) * (1 + curvature * u), 0x1p-100);
  }
};

/// About E f, given that f lies within the bounds. At a bound it is half an sd inside.
LOCBAYES_INLINE double inner_level(const Range& bounds, double f, double f_sd) {
  const double sd = simd::min(f_sd, (bounds.high - bounds.low) / 2);
  const auto push = [sd](double room) LOCBAYES_INLINE_LAMBDA {
    return sd * sd / (4 * simd::max(room, 0.0) + 2 * sd + 0x1p-1000);
  };
  return f + push(f - bounds.low) - push(bounds.high - f);
}

/// Squared residuals, each with a weight of at most 1.
struct WeightedSquares {
  Values square;
  Values weight;
  /// The variance of a square of weight 1, over its squared mean. It is 2 under Gaussian noise.
  double dispersion;
};

struct VarianceFit {
  VarianceFunction function;
  /// In log quasi-likelihood over a flat function, less the penalty. The function is flat at 0.
  double gain = 0;
};

/// V may vanish at the finite ends of `bounds`, and is expected to. `step` is that between the
/// values which readings take, or 0.
VarianceFit fit_variance_function(const WeightedSquares& residuals, Values f, const Range& bounds,
                                  double step);

}  // namespace locbayes::automatic
