#pragma once

#include "fit/fitted.hpp"

namespace locbayes {

/// Fits a sample of several dimensions, which must outlive the result. The law may change it.
/// The outliers in the findings are rows of the sample.
Fitted fit_scattered(Sample& sample, const Noise& noise, const Method& method, int threads);

}  // namespace locbayes
