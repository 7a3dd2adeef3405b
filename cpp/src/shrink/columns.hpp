// Arguments that hold one value for all rows, or one per row.
#pragma once

#include <cmath>
#include <cstddef>

#include "locbayes/span.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {

LOCBAYES_INLINE double at(Values column, std::size_t row) {
  return column[column.size() == 1 ? 0 : row];
}

/// Whether a row is an observation, exact or not.
LOCBAYES_INLINE bool is_observed(double x, double se) { return (x == x) & (se < kInfinity); }

/// Whether a row is an observation with an error.
LOCBAYES_INLINE bool is_noisy(double x, double se) { return is_observed(x, se) & (se > 0); }

void check_length(Values column, const char* name, std::size_t rows);

/// The checks on se and toward, which may be empty, and on the size of x.
void check_errors_and_targets(Values x, Values se, Values toward);

void check_no_infinity(Values x);

}  // namespace locbayes::shrinkage
