// What one observation x ~ N(θ, v) makes of one component of a prior. Inline, for vector loops.
#pragma once

#include <cmath>

#include "support/simd.hpp"

namespace locbayes::shrinkage {

constexpr double kRootTwoPi = 2.506628274631000502416;
constexpr double kRootThree = 1.732050807568877293527;

/// A rival prior under which a row is this much less likely than under the likeliest is left out.
constexpr double kLeastRivalDensity = 1e-200;

/// √(2π) times the density of x is factor · e^exponent, which cannot underflow in this form.
struct Update {
  double exponent;
  double factor;
  double mean;      // of θ given x
  double variance;  // of θ given x
};

/// Mills' ratio (1 - Φ(z)) / φ(z) for z ≥ 0, to a relative 1e-13.
LOCBAYES_INLINE double mills_ratio(double z) {
  // The Chebyshev interpolant of (z + 5) times the ratio, in powers of t = (z - 5) / (z + 5).
  constexpr double kPowers[] = {
      -6.332993507385254e-09,  -8.093193173408509e-08, 7.66944140195847e-08,
      9.190203854814176e-07,   -8.14672966953367e-07,  -6.7545614001574e-06,
      9.960474017134402e-06,   4.168496852798852e-05,  -0.00012472960074774164,
      -0.00014877755331781372, 0.0013658575628710428,  -0.001999976578071027,
      -0.007503282570343118,   0.05212550463150052,    -0.17325473410827608,
      0.4136447155608589,      -0.7859110755457569,    1.241547061579042,
      -1.6678665951889675,     1.9280810471531318};
  const double inverse = 1 / (z + 5);
  const double t = (z - 5) * inverse;
  // Four short chains of products run side by side.
  const double t2 = t * t;
  const double t4 = t2 * t2;
  double s3 = kPowers[0], s2 = kPowers[1], s1 = kPowers[2], s0 = kPowers[3];
#pragma GCC unroll 4
  for (int i = 4; i < 20; i += 4) {
    s3 = s3 * t4 + kPowers[i];
    s2 = s2 * t4 + kPowers[i + 1];
    s1 = s1 * t4 + kPowers[i + 2];
    s0 = s0 * t4 + kPowers[i + 3];
  }
  return ((s3 * t + s2) * t2 + (s1 * t + s0)) * inverse;
}

/// θ ~ N(mean, variance)
LOCBAYES_INLINE Update update_normal(double mean, double variance, double x, double v) {
  const double precision = 1 / (variance + v);
  const double gap = x - mean;
  const double trust = variance * precision;
  return {-0.5 * gap * gap * precision, std::sqrt(precision), mean + trust * gap, trust * v};
}

/// θ uniform on middle ± half_width. The caller has per_se = 1/√v at hand.
LOCBAYES_INLINE Update update_uniform(double middle, double half_width, double x, double v,
                                      double per_se) {
  // In errors from x, mirrored so that the near end a comes first: |a| ≤ b.
  const double se = v * per_se;
  const double toward_middle = middle < x ? -se : se;
  const double m = std::abs(middle - x) * per_se;
  const double h = half_width * per_se;
  const double a = (std::abs(middle - x) - half_width) * per_se;
  const double b = m + h;
  const double outside = simd::max(a, 0.0);

  // Z = Φ(b) - Φ(a); mean = (φ(a) - φ(b)) / Z; variance = 1 + (a φ(a) - b φ(b)) / Z - mean²,
  // each with φ and Z divided by φ(outside).
  const double inside = simd::min(a, 0.0);
  const double at_a = simd::exp(-0.5 * inside * inside);
  const double at_b = at_a * simd::exp(-2 * m * h);
  const double tail_a = at_a * mills_ratio(std::abs(a));
  const double mass = (a > 0 ? tail_a : kRootTwoPi - tail_a) - at_b * mills_ratio(b);
  const double per_mass = 1 / mass;
  const double mean = (at_a - at_b) * per_mass;
  const double variance = 1 + (a * at_a - b * at_b) * per_mass - mean * mean;

  // Those differences cancel on a narrow interval, where the likelihood is nearly a line.
  const bool narrow = h * (1 + m) < 2e-3;
  const double flat_variance = h * h * (1.0 / 3);
  const double drop = 0.5 * (m - outside) * (m + outside);
  const double flat_factor = 1 - drop * (1 - 0.5 * drop) + 0.5 * (m * m - 1) * flat_variance;
  return {-0.5 * outside * outside, narrow ? flat_factor * per_se : mass * (0.5 / half_width),
          narrow ? middle - toward_middle * m * flat_variance : x + toward_middle * mean,
          v * (narrow ? flat_variance : simd::clamp(variance, 0.0, simd::min(flat_variance, 1.0)))};
}

}  // namespace locbayes::shrinkage
