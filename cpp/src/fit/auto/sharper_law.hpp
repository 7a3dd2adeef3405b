// Student's law and the uniform locate f far better than a mean does, where they hold.
#pragma once

#include "fit/auto/noise_parameters.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::automatic {

/// Student's if both tails are long and alike, the uniform if both are cut off, and else the
/// Gaussian.
Noise sharper_law(const Residuals& rows, const NoiseParameters& noise);

/// Whether a fit under the uniform law lies as near the mean as the latter's own error allows.
bool agrees(const FittedFunction& uniform, const FittedFunction& mean, const Residuals& rows);

}  // namespace locbayes::automatic
