// The linear algebra in which the weight solver spends its time. Eigen is compiled for the oldest
// instruction set alone, and these loops for each.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "locbayes/span.hpp"
#include "support/buffer.hpp"

namespace locbayes::shrinkage::dense {

/// For each column of a matrix, the half-open range of rows outside which it is 0.
using Spans = std::vector<std::pair<std::size_t, std::size_t>>;

double dot(const double* a, const double* b, std::size_t count);

/// sum += factor · term
void add_multiple(double* sum, double factor, const double* term, std::size_t count);

/// max(-change / value)
double steepest_fall(Values value, Values change);

/// A symmetric matrix that is first summed, then factorised, and then solved with.
class Gram {
 public:
  /// Makes it 0.
  void reset(std::size_t size);
  /// Adds BᵀB, where B = diag(root) · columns.
  void add(const double* columns, Values root, const Spans& spans);
  double& diagonal(std::size_t k) { return lower_[k * (stride_ + 1)]; }
  void factorise();
  /// Replaces b with the solution.
  void solve(std::vector<double>& b) const;

 private:
  std::size_t stride_ = 0;
  Buffer<double> lower_;                 // row by row, padded with the identity to whole tiles
  std::vector<std::size_t> first_tile_;  // that is not 0, in each row of tiles
  Buffer<double> scaled_;
};

}  // namespace locbayes::shrinkage::dense
