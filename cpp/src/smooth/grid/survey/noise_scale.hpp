// Whether the scale of the noise follows the level of f or the place.
#pragma once

#include <vector>

#include "smooth/grid/survey/noise_variance.hpp"

namespace locbayes::grid {

/// `zero` is the level at which the caller's readings are 0, and `event` the size of a count, or 0
/// if they are no counts. `by_place` allows a scale that varies with the place.
NoiseScale find_noise_scale(const std::vector<SurveyPatch>& patches, double zero, double event,
                            bool by_place);

/// Only how it follows the level, up to a factor.
NoiseScale shape_by_level(const std::vector<SurveyPatch>& patches, double zero, double event);

}  // namespace locbayes::grid
