#pragma once

#include "data/sample.hpp"

namespace locbayes::curve {

/// Brings each of the sample's rows to within two sizes of a running median, so that a Gaussian fit
/// can bear any tails. Jumps stay, and so may peaks that are too high to be a few outliers in a
/// row.
Buffer<double> clip_to_median(const Sample& sample, Values y, Values weight, double size,
                              bool keeps_peaks, int threads);

}  // namespace locbayes::curve
