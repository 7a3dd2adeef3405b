// The interval that holds a new reading. It takes its shape from the residuals, so that one rule
// serves every law.
#pragma once

#include "fit/noise_estimate.hpp"

namespace locbayes {

/// `inputs` is the fit at the caller's rows, and `wanted` at the points of the interval.
Interval reading_interval(const NoiseEstimate& noise, const Sample& sample,
                          const FitAtPoints& inputs, const FitAtPoints& wanted, double level);

/// Makes the ends whole numbers if the readings are.
void round_like_readings(Interval& band, const Sample& sample);

}  // namespace locbayes
