#include "local/posterior/general/quadratic_form.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes {
namespace {

LOCBAYES_INLINE double product(const double* a, const double* b, int count) {
  double sum = 0;
  for (int k = 0; k < count; ++k) sum += a[k] * b[k];
  return sum;
}

}  // namespace

void QuadraticForm::add_product(double factor, const Vector& t, Vector& sum) const {
  for (int p = 0; p < static_cast<int>(t.size()); ++p) {
    const double* row = &curvature[entry(p, 0)];
    sum[p] += factor * product(row, t.data(), p + 1);
    for (int q = 0; q < p; ++q) sum[q] += factor * row[q] * t[p];
  }
}

// Row p of Cholesky's factor is W times row p of A, and it gives row p of W.
double InverseRoot::factor(const Vector& matrix, int size) {
  constexpr double kLostInRounding = 1e-14;
  size_ = size;
  entries_.resize(matrix.size());
  lower_.resize(size);
  double least = 1;
  for (int p = 0; p < size; ++p) {
    const double* given = &matrix[QuadraticForm::entry(p, 0)];
    for (int q = 0; q < p; ++q) lower_[q] = product(row(q), given, q + 1);
    const double pivot = given[p] - product(lower_.data(), lower_.data(), p);
    const bool sound = given[p] > 0 && pivot > kLostInRounding * given[p];
    least = std::min(least, sound ? pivot / given[p] : 0);
    double* own = &entries_[QuadraticForm::entry(p, 0)];
    own[p] =
        given[p] > 0 ? 1 / std::sqrt(std::max(std::abs(pivot), kLostInRounding * given[p])) : 0;
    for (int q = 0; q < p; ++q) {
      const double weight = -own[p] * lower_[q];
      const double* earlier = row(q);
      for (int k = 0; k < q; ++k) own[k] += weight * earlier[k];
      own[q] = weight * earlier[q];
    }
  }
  return least;
}

double InverseRoot::log_determinant() const {
  double sum = 0;
  for (int p = 0; p < size_; ++p) sum += simd::log(row(p)[p]);
  return sum;
}

void InverseRoot::solve(const Vector& vector, Vector& result) const {
  result.resize(size_);
  for (int p = 0; p < size_; ++p) {
    const double* axis = row(p);
    const double along = product(axis, vector.data(), p + 1);
    for (int q = 0; q < p; ++q) result[q] += along * axis[q];
    result[p] = along * axis[p];
  }
}

double InverseRoot::variance(const Vector& functional) const {
  double sum = 0;
  for (int p = 0; p < size_; ++p) sum += std::pow(product(row(p), functional.data(), p + 1), 2);
  return sum;
}

// Finds how far a - b goes along each axis, from the last.
double InverseRoot::distance(const Vector& a, const Vector& b) const {
  for (int p = 0; p < size_; ++p) lower_[p] = a[p] - b[p];
  double sum = 0;
  for (int p = size_ - 1; p >= 0; --p) {
    const double along = lower_[p] / row(p)[p];
    for (int q = 0; q < p; ++q) lower_[q] -= along * row(p)[q];
    sum += along * along;
  }
  return std::sqrt(sum);
}

Vector InverseRoot::inverse() const {
  Vector result(entries_.size(), 0);
  for (int k = 0; k < size_; ++k) {
    for (int p = 0; p <= k; ++p) {
      for (int q = 0; q <= p; ++q) result[QuadraticForm::entry(p, q)] += row(k)[p] * row(k)[q];
    }
  }
  return result;
}

}  // namespace locbayes
