#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes::recognise {

/// Finds out what noise a sample of one dimension has, and fits under it. If that `is_pilot` for a
/// method that takes a law literally, the estimate has a working sample and law.
Fitted fit_curve(const Sample& sample, const Tilings& method, bool is_pilot, int threads);

}  // namespace locbayes::recognise
