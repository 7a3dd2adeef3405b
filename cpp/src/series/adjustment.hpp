// Seasonal adjustment: the trend is fitted to the readings without their cycles.
#pragma once

#include "series/continued_series.hpp"

namespace locbayes::series {

/// `cycles` was fitted to `rows`. Returns the trend, and an estimate of the noise of `rows`
/// themselves. The trend `is_constant` along a periodic x.
std::pair<FittedTrend, NoiseEstimate> fit_adjusted(
    const std::shared_ptr<const structural::StructuralFit>& cycles, const Sample& rows,
    const Range& piled_at, const Noise& noise, const Method& method, bool is_constant, int threads);

}  // namespace locbayes::series
