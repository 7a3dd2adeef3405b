#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes::recognise {

/// As `fit_curve`, for a sample of several dimensions.
Fitted fit_scattered(const Sample& sample, const Tilings& method, bool is_pilot, int threads);

}  // namespace locbayes::recognise
