#pragma once

#include "data/responses.hpp"
#include "noise/law.hpp"

namespace locbayes {

/// Writes a first estimate of f at each row: the step function, on halved blocks of consecutive
/// rows, that has the most quasi-likelihood less a penalty for each step. Where the variance
/// vanishes at an end of the range, the estimate stays off that end.
void fit_step_function(const WeightedRows& rows, const Variance& variance, const Range& range,
                       Span<double> f, int threads);

}  // namespace locbayes
