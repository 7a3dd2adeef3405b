#pragma once

#include "fit/fitted.hpp"

namespace locbayes {

/// Fits a sample of one dimension under a law that is named. The outliers in the findings are rows
/// of the sample.
Fitted fit_named(Sample& sample, const Noise& noise, const Method& method, int threads);

}  // namespace locbayes
