#pragma once

#include "noise/law.hpp"

namespace locbayes {

/// The quasi-likelihood of counts whose variance has a square term. Its slope is (y - f) /
/// variance.
void negative_binomial_log_likelihood(const Batch& batch, const Variance& variance,
                                      Span<double> out);

}  // namespace locbayes
