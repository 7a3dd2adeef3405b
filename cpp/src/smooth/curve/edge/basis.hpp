#pragma once

#include <cmath>

#include "smooth/curve/tiles/least_squares.hpp"

namespace locbayes::curve {

/// A tile's least-squares fit, and its orthogonal polynomials φₖ with a mean square of 1. Those
/// past the given number of terms are 0.
class TileBasis {
 public:
  static constexpr int kFields = 4 * kTerms + 2;

  TileBasis() = default;
  TileBasis(const TileMoments& moments, const LeastSquares& fit, int terms) {
    field_[kOrigin] = moments.origin;
    field_[kLevel] = moments.level;
    for (int k = 0; k < terms; ++k) {
      field_[kAlpha + k] = fit.alpha[k];
      field_[kBeta + k] = fit.beta[k];
      field_[kUnit + k] = std::sqrt(moments.x[0] * fit.inverse_norm[k]);
      field_[kCoefficient + k] = fit.coefficient[k];
    }
  }

  /// Reads and writes a column of a table that has one row for each field.
  static LOCBAYES_INLINE TileBasis load(const double* column, std::size_t stride) {
    TileBasis basis;
    LOCBAYES_UNROLL
    for (int row = 0; row < kFields; ++row) basis.field_[row] = column[row * stride];
    return basis;
  }

  /// Of the same fit, cut down to fewer terms.
  void store(double* column, std::size_t stride, int terms) const {
    for (int row = 0; row < kFields; ++row) column[row * stride] = field_[row];
    for (int k = terms; k < kTerms; ++k) {
      column[(kUnit + k) * stride] = column[(kCoefficient + k) * stride] = 0;
    }
  }

  /// The fit's coefficient of φₖ, which must not be 0.
  double coefficient(int k) const { return field_[kCoefficient + k] / field_[kUnit + k]; }

  /// Writes the φₖ at x, and returns the least-squares fit there.
  LOCBAYES_INLINE double at(double x, double* phi) const {
    Recurrence pi(x - field_[kOrigin]);
    double value = 0;
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) {
      phi[k] = pi.value * field_[kUnit + k];
      value += pi.value * field_[kCoefficient + k];
      pi.advance(field_[kAlpha + k], field_[kBeta + k]);
    }
    return field_[kLevel] + value;
  }

 private:
  static constexpr int kAlpha = 0;
  static constexpr int kBeta = kTerms;
  static constexpr int kUnit = 2 * kTerms;
  static constexpr int kCoefficient = 3 * kTerms;
  static constexpr int kOrigin = 4 * kTerms;
  static constexpr int kLevel = kOrigin + 1;

  double field_[kFields] = {};
};

}  // namespace locbayes::curve
