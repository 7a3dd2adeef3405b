// Small dense matrices of any size. Eigen's take several times as long at the usual sizes.
#pragma once

#include <cmath>
#include <numeric>

#include "local/posterior/general/monomials.hpp"

namespace locbayes {

inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// slope · t - tᵀ curvature t / 2. The curvature is stored by rows, up to the diagonal.
struct QuadraticForm {
  Vector slope, curvature;

  static int entry(int p, int q) { return p * (p + 1) / 2 + q; }

  void clear(int size) {
    slope.assign(size, 0);
    curvature.assign(entry(size, 0), 0);
  }
  /// Adds factor (curvature t) to `sum`.
  void add_product(double factor, const Vector& t, Vector& sum) const;
};

/// The lower triangular W with Wᵀ W = A⁻¹. Its rows are independent axes of the normal law of
/// precision A, and the first moves the constant term alone.
class InverseRoot {
 public:
  /// Returns the least ratio of a pivot to its diagonal entry, which is positive if A is. A
  /// pivot that is lost in rounding is raised to the rounding error.
  double factor(const Vector& matrix, int size);

  const double* row(int p) const { return &entries_[QuadraticForm::entry(p, 0)]; }
  bool is_finite() const { return std::isfinite(dot(entries_, entries_)); }
  double log_determinant() const;
  /// result = A⁻¹ vector
  void solve(const Vector& vector, Vector& result) const;
  /// functionalᵀ A⁻¹ functional
  double variance(const Vector& functional) const;
  /// √((a - b)ᵀ A (a - b)): how many sd apart two points are.
  double distance(const Vector& a, const Vector& b) const;
  /// A⁻¹, stored as a curvature is.
  Vector inverse() const;

 private:
  int size_ = 0;
  Vector entries_;
  mutable Vector lower_;
};

}  // namespace locbayes
