#pragma once

#include "locbayes/span.hpp"

namespace locbayes {

struct StudentFit {
  double df;
  double scale;
  double log_likelihood = 0;
};

/// The likeliest Student law for residuals with these squares, from a start. `df` stays between 1
/// and 100.
StudentFit fit_student(Values squares, StudentFit start, bool fit_df, bool fit_scale);

}  // namespace locbayes
