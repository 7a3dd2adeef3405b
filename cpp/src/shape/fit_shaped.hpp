#pragma once

#include "series/series_function.hpp"

namespace locbayes::shape {

/// The curve of `options.shape` that is nearest to a free fit without cycles. The sample must
/// outlive the result.
series::FittedSeries fit_shaped(const Sample& sample, RegressOptions options, int threads);

}  // namespace locbayes::shape
