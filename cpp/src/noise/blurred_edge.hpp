// A bounded law whose edge is blurred, by the noise itself and by the error of the fit that it is
// seen from. That is a regular law, whose information grows as the blur shrinks.
#pragma once

#include <cmath>

#include "locbayes/span.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// At the depth d within the edge, in units of the scale, the density is about
/// exp(-|side| d) Λ(d / b) + kStrays, where Λ is the logistic function.
struct BlurredEdge {
  static constexpr double kLogisticVariance = kPi * kPi / 3;
  static constexpr double kStrays = 0.003;
  static constexpr double kWidestBlur = 0.4;
  static constexpr double kCaution = 1.2;  // on the variance of the fit

  /// A reading less the fit, and the fit's variance, both at weight 1.
  struct Residual {
    double value;
    double variance;
  };

  /// In units of the scale.
  struct Pull {
    double blur;
    double depth;
    double score;  // for f, if the reading is no stray
    double information;
    double sound;  // the probability that it is none
  };

  double side;  // as the law's
  double scale;
  double own_blur = 0.003;  // b without the fit's error

  LOCBAYES_INLINE Pull pull(const Residual& residual) const {
    const double slope = std::abs(side);
    const double square =
        own_blur * own_blur + kCaution * residual.variance / (scale * scale * kLogisticVariance);
    const double b = simd::min(std::sqrt(square), kWidestBlur);
    // Blur moves the edge of a falling density inward by its variance.
    const double depth = side == 0
                             ? 1 - std::abs(residual.value) / scale
                             : side * residual.value / scale - kLogisticVariance * b * b * (1 - b);
    const double inside = 1 / (1 + simd::exp(-depth / b));
    const double inward = side - (1 - slope) * std::copysign(1.0, residual.value);
    return {b, depth, inward * (slope - (1 - inside) / b), (1 - slope * b) / (2 * b),
            inside / (inside + kStrays)};
  }

  double log_likelihood(Span<const Residual> residuals) const;

  /// Moves `own_blur`, and the scale if it is free, toward their likeliest values.
  void refit(Span<const Residual> residuals, bool free_scale);
};

}  // namespace locbayes
