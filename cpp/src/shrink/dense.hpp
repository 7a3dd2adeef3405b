// The linear algebra in which the weight solver spends its time. Eigen is compiled for the oldest
// instruction set alone, and these loops for each.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::shrinkage::dense {

double dot(const double* a, const double* b, std::size_t count);

/// sum += factor · term
void add_multiple(double* sum, double factor, const double* term, std::size_t count);

/// max(-change / value)
double steepest_fall(Values value, Values change);

/// Writes the lower triangle of BᵀB, row by row, where B = diag(root) · columns. Column k is 0
/// outside the half-open range spans[k].
void weighted_gram(const double* columns, Values root,
                   const std::vector<std::pair<std::size_t, std::size_t>>& spans,
                   std::vector<double>& scratch, std::vector<double>& gram);

/// Replaces such a lower triangle with its Cholesky factor.
void factor_cholesky(std::vector<double>& matrix, std::size_t size);

/// Replaces b with the solution of L Lᵀ x = b.
void solve_cholesky(const std::vector<double>& factor, std::vector<double>& b);

}  // namespace locbayes::shrinkage::dense
