#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes {

/// Fits a sample that has been through the rules of `noise`, and must outlive the result.
Fitted fit_sample(const Sample& sample, const Noise& noise, const Method& method, int threads);

}  // namespace locbayes
