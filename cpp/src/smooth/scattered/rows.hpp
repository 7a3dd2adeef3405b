// Matrices with a row for each function and a column for each point, and the few vectorised
// kernels that all the arithmetic on scattered points goes through.
#pragma once

#include <cstddef>

#include "data/sample.hpp"
#include "support/buffer.hpp"

namespace locbayes::scattered {

/// Kernels take whole groups of this many columns.
constexpr std::size_t kLanes = 16;
constexpr std::size_t padded(std::size_t count) { return (count + kLanes - 1) / kLanes * kLanes; }

template <class T>
struct RowsOf {
  T* data;
  std::size_t stride;

  T* operator[](std::size_t row) const { return data + row * stride; }
  RowsOf from(std::size_t row, std::size_t column) const { return {(*this)[row] + column, stride}; }
  operator RowsOf<const T>() const { return {data, stride}; }
};
using Rows = RowsOf<double>;
using ConstRows = RowsOf<const double>;

/// Rows that are padded to whole groups.
class Matrix {
 public:
  Matrix() = default;
  /// All zero.
  Matrix(std::size_t rows, std::size_t columns) {
    reshape(rows, columns);
    values_.assign(values_.size(), 0);
  }

  /// Leaves the values unset. The stride is an odd number of cache lines, so that the rows do not
  /// compete for the same places in the cache.
  void reshape(std::size_t rows, std::size_t columns) {
    stride_ = padded(columns) + kLanes / 2;
    if (values_.size() >= rows * stride_) return;
    values_.clear();
    values_.resize(rows * stride_);
  }

  double* operator[](std::size_t row) { return values_.data() + row * stride_; }
  const double* operator[](std::size_t row) const { return values_.data() + row * stride_; }
  operator Rows() { return {values_.data(), stride_}; }
  operator ConstRows() const { return {values_.data(), stride_}; }
  Rows from(std::size_t row, std::size_t column) { return {(*this)[row] + column, stride_}; }
  ConstRows from(std::size_t row, std::size_t column) const {
    return {(*this)[row] + column, stride_};
  }

 private:
  Buffer<double> values_;
  std::size_t stride_ = 0;
};

/// out[i][j] += Σ weight a[i] b[j] over the columns. If `a` is `b`, only j ≥ i is sure to be set.
void add_products(ConstRows a, int a_count, ConstRows b, int b_count, const double* weight,
                  std::size_t length, Rows out);

/// out = Σ factors[k] rows[k] over k < `depth`. `out` may be the last of the rows.
void combine(const double* factors, ConstRows rows, int depth, std::size_t length, double* out);

/// out[i] += Σ factors[k][i] rows[k] over k < `depth`, for the four rows i.
void add_four_combinations(ConstRows factors, ConstRows rows, int depth, std::size_t length,
                           Rows out);

/// Copies the values at `places`, and pads them with zeros. In place, they must rise.
void pick(const double* values, Span<const Index> places, double* out);

/// out = a b, column by column.
void multiply(const double* a, const double* b, std::size_t length, double* out);

/// Σ a b over any number of columns.
double dot(const double* a, const double* b, std::size_t length);

/// The inverse of I + `matrix`, which is positive semidefinite and given by its upper triangle.
Matrix invert_plus_identity(const Matrix& matrix, int size);

}  // namespace locbayes::scattered
