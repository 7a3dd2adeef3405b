#pragma once

#include "data/cells.hpp"
#include "local/posterior/general/columns.hpp"
#include "local/posterior/general/quadratic_form.hpp"

namespace locbayes {

/// A tall matrix of functionals φᵢ, most of which evaluate a polynomial at a row.
class Design {
 public:
  /// Each column of a block of this many rows is contiguous.
  static constexpr int kBlock = 32;

  /// The most rows for `add_products`.
  static constexpr int kMostInProducts = 256;
  /// Two columns.
  struct ColumnPair {
    int left, right;
  };

  void clear(int size) {
    size_ = size;
    count_ = 0;
  }
  /// Appends sign φ(x) for the rows at these places.
  void add(const MonomialBasis& monomials, const Cells& cells, const Frames& frames,
           Span<const Index> places, double sign = 1);
  void add(const Vector& functional, double sign);

  int count() const { return count_; }
  double operator()(int i, int p) const { return values_[offset(i) + std::size_t{kBlock} * p]; }

  // Results are padded to whole blocks.

  /// φᵢ · t
  void times(const double* t, Buffer<double>& result) const;
  /// The sd of φᵢ · t under a normal law.
  void deviations(const InverseRoot& root, Buffer<double>& result) const;
  /// Adds Σ slopeᵢ φᵢ and Σ curvatureᵢ φᵢ φᵢᵀ. A null curvature is 0.
  void add_sums(const double* slope, const double* curvature, QuadraticForm& sums) const;
  /// Adds Σ weightᵢ leftᵢ rightᵢ for each of `count` pairs.
  void add_products(const double* weight, const ColumnPair* pairs, int count, double* sums) const;
  /// Writes the terms of those sums, a block for each pair. The rows must fit in one.
  void write_products(const double* weight, const ColumnPair* pairs, int count,
                      double* blocks) const;

 private:
  int blocks() const { return (count_ + kBlock - 1) / kBlock; }
  std::size_t offset(int i) const {
    return static_cast<std::size_t>(i / kBlock) * kBlock * size_ + i % kBlock;
  }
  /// Makes room for more rows, and zeroes the rest of their last block.
  void grow(int rows);

  int size_ = 0;
  int count_ = 0;
  Buffer<double> values_;
  mutable Buffer<double> lanes_;
};

}  // namespace locbayes
