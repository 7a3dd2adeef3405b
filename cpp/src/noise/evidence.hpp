// Which centred law a fit's residuals follow.
#pragma once

#include "locbayes/noise.hpp"

namespace locbayes {

/// Gaussian, unless there is clear evidence of Student or uniform noise. Skewed noise counts as
/// Gaussian, under which a fit estimates the mean. The parameters are in the residuals' units.
///
/// `residuals` are at weight 1. `blur` is the standard deviation of the fit's own error, which
/// rounds off the edges of uniform noise.
Noise choose_law(Values residuals, double blur);

}  // namespace locbayes
