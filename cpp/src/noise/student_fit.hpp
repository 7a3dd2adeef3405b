#pragma once

#include <cstddef>

#include "locbayes/span.hpp"

namespace locbayes {

/// So many residuals fix the shape of a law closely enough.
constexpr std::size_t kMostResiduals = 1 << 13;

struct StudentFit {
  double df;
  double scale;
  double log_likelihood = 0;
};

/// The likeliest Student law for residuals with these squares, from a start. `df` stays between 1
/// and 100.
StudentFit fit_student(Values squares, StudentFit start, bool fit_df, bool fit_scale);

}  // namespace locbayes
