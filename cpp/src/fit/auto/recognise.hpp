#pragma once

#include "fit/fitted.hpp"

namespace locbayes::recognise {

/// Finds out what noise a sample of one dimension has, and fits the method under it. The outliers
/// in the findings are rows of the sample.
Fitted fit(Sample& sample, const Method& method, int threads);

}  // namespace locbayes::recognise
