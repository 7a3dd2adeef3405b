#pragma once

#include "data/responses.hpp"
#include "data/sample.hpp"

namespace locbayes::curve {

/// Brings each of the sample's rows to within two `sd` of a running median, so that a Gaussian fit
/// can bear any tails. Jumps stay, and so do peaks that are too high to be a few outliers in a row.
Buffer<double> winsorise_to_median(const Sample& sample, const WeightedRows& given, double sd,
                                   int threads);

}  // namespace locbayes::curve
