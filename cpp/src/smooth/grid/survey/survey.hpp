// Estimates the noise of a series once, from patches all over it.
#pragma once

#include <optional>

#include "smooth/grid/source.hpp"
#include "smooth/grid/survey/patch_survey.hpp"

namespace locbayes::grid {

/// Under a law that is named.
NoiseModel model_under(const Noise& noise, PatchSurvey& survey);

/// Under "auto".
NoiseModel recognise(PatchSurvey& survey);

/// Either. Nothing if no cell was observed. At least `floor_share` of the floor is taken for noise.
std::optional<NoiseModel> survey(const Source& source, const Noise& noise, int threads,
                                 double floor_share = 0);

}  // namespace locbayes::grid
