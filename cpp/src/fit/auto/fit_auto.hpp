#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes {

/// Fits the mean of y by Tilings, and estimates its noise. If that `is_pilot` for another method,
/// the estimate has a working sample and law.
Fitted fit_auto(const Sample& sample, const Tilings& method, bool is_pilot, int threads);

}  // namespace locbayes
