// The noise's variance at each row: a function of the level, times a slow factor.
#pragma once

#include "fit/auto/noise_parameters.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::automatic {

/// Fits the scale, `by_level` and `slow`, and standardises the residuals by them. Long tails are
/// clipped for this, so the scale is too low. Returns the share of the noise's variance that second
/// differences show.
double fit_local_variance(Residuals& rows, NoiseParameters& noise);

/// Fits the scale to the whole of the reliable residuals, as a mean needs it. Returns the degrees
/// of freedom of that estimate.
double fit_scale(Residuals& rows, NoiseParameters& noise);

}  // namespace locbayes::automatic
