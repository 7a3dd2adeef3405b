#pragma once

#include "local/posterior/moments.hpp"

namespace locbayes {

/// The least-squares problem A t = b of some moments, factored as A = L D Lᵀ. The loops unroll, so
/// that a loop over many problems vectorises.
template <int kSize>
struct NormalEquations {
  double lower[kSize][kSize];
  double pivot[kSize];
  double inverse_pivot[kSize];
  /// L⁻¹ b
  double projection[kSize];

  /// A coefficient whose pivot is below `negligible` times its diagonal entry is held at zero.
  LOCBAYES_INLINE NormalEquations(const Moments<kSize>& moments, double negligible) {
    LOCBAYES_UNROLL
    for (int i = 0; i < kSize; ++i) {
      double scaled[kSize];
      pivot[i] = moments.sums[2 * i];
      LOCBAYES_UNROLL
      for (int j = 0; j < i; ++j) {
        scaled[j] = moments.sums[i + j];
        LOCBAYES_UNROLL
        for (int k = 0; k < j; ++k) scaled[j] -= scaled[k] * lower[j][k];
        lower[i][j] = scaled[j] * inverse_pivot[j];
        pivot[i] -= scaled[j] * lower[i][j];
      }
      const bool held = negligible > 0 && pivot[i] <= negligible * moments.sums[2 * i];
      inverse_pivot[i] = held ? 0 : 1 / pivot[i];
    }
    forward(moments.sums + Moments<kSize>::kOfX, projection);
  }

  LOCBAYES_INLINE double least_pivot() const {
    double least = pivot[0];
    LOCBAYES_UNROLL
    for (int i = 0; i < kSize; ++i) least = simd::min(least, pivot[i]);
    return least;
  }

  /// result = L⁻¹ vector
  LOCBAYES_INLINE void forward(const double* vector, double* result) const {
    LOCBAYES_UNROLL
    for (int i = 0; i < kSize; ++i) {
      result[i] = vector[i];
      LOCBAYES_UNROLL
      for (int j = 0; j < i; ++j) result[i] -= lower[i][j] * result[j];
    }
  }

  /// result = L⁻¹ (1, u, u², ...)
  LOCBAYES_INLINE void forward_powers(double u, double* result) const {
    forward(Moments<kSize>::of_point(u, 0, 1).sums, result);
  }

  /// aᵀ D⁻¹ b. After forward(), that is the product under A⁻¹.
  LOCBAYES_INLINE double product(const double* a, const double* b) const {
    double sum = 0;
    LOCBAYES_UNROLL
    for (int i = 0; i < kSize; ++i) sum += a[i] * inverse_pivot[i] * b[i];
    return sum;
  }
};

}  // namespace locbayes
