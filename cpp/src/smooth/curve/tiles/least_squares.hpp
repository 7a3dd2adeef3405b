#pragma once

#include "smooth/curve/tiles/moments.hpp"

namespace locbayes::curve {

/// Steps through the orthogonal polynomials at one u.
struct Recurrence {
  double u;
  double value = 1;
  double previous = 0;

  LOCBAYES_INLINE explicit Recurrence(double at) : u(at) {}
  LOCBAYES_INLINE void advance(double alpha, double beta) {
    const double next = (u - alpha) * value - beta * previous;
    previous = value;
    value = next;
  }
};

/// The least-squares fits of every degree to one run, in the run's own orthogonal polynomials
/// π₀ = 1, πₖ₊₁ = (u - alpha[k]) πₖ - beta[k] πₖ₋₁. The fit of degree b is
/// level + Σ coefficient[k] πₖ over k ≤ b.
struct LeastSquares {
  double alpha[kTerms];
  double beta[kTerms];
  double inverse_norm[kTerms];  // 1 / Σ w πₖ², or 0 where the points do not determine degree k
  double coefficient[kTerms];
  double squares[kTerms];  // the residual sum of squares at each degree

  /// Chebyshev's algorithm: the recurrence also carries Σ w πₖ uˡ and Σ w v πₖ uˡ from k to k + 1.
  LOCBAYES_INLINE explicit LeastSquares(const TileMoments& moments) {
    constexpr double kLeastPivot = 1e-9;
    // What is left below this share of Σ w v² is rounding, so an exact fit scores as one.
    constexpr double kRounding = 1e-13;
    double x[kTerms + 1][kPowers] = {};
    double y[kTerms + 1][kTerms] = {};
    double left = moments.yy * (1 - kRounding);
    double previous_ratio = 0;
    double previous_inverse = 1;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      LOCBAYES_UNROLL
      for (int l = 0; l < kPowers; ++l) {
        if (l < k || l + k >= kPowers) continue;
        x[k + 1][l] = k == 0 ? moments.x[l] : next(k - 1, x[k], x[k - 1], l);
      }
      LOCBAYES_UNROLL
      for (int l = 0; l < kTerms; ++l) {
        if (l + k >= kTerms) continue;
        y[k + 1][l] = k == 0 ? moments.y[l] : next(k - 1, y[k], y[k - 1], l);
      }
      const double norm = x[k + 1][k];
      const double margin = norm - kLeastPivot * moments.x[k + k] - 1e-200;
      inverse_norm[k] = simd::step(simd::min(margin, previous_inverse)) / simd::max(norm, 1e-200);
      coefficient[k] = y[k + 1][0] * inverse_norm[k];
      left -= coefficient[k] * y[k + 1][0];
      squares[k] = simd::max(left, 0.0);
      const double ratio = x[k + 1][k + 1] * inverse_norm[k];
      alpha[k] = ratio - previous_ratio;
      beta[k] = k == 0 ? 0.0 : norm * previous_inverse;
      previous_ratio = ratio;
      previous_inverse = inverse_norm[k];
    }
  }

 private:
  LOCBAYES_INLINE double next(int k, const double* current, const double* before, int l) const {
    return current[l + 1] - alpha[k] * current[l] - beta[k] * before[l];
  }
};

}  // namespace locbayes::curve
