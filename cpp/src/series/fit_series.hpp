// Fits a curve: finds its cycles, and chooses who fits its trend.
#pragma once

#include "series/series_function.hpp"

namespace locbayes::series {

/// The sample has one dimension, has been through the rules of the noise, and must outlive the
/// result.
FittedSeries fit_series(const Sample& sample, const RegressOptions& options, int threads);

}  // namespace locbayes::series
