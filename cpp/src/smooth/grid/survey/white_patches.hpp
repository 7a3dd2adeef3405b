// Picks the patches that show the noise, and not the picture.
#pragma once

#include <vector>

#include "smooth/grid/survey/patch.hpp"

namespace locbayes::grid {

/// Nine in ten patches of pure noise have a colour below this.
constexpr double kWhite = 1.6;

/// The patches that vary, and whose `colour` is below `most`, or the whitest sixth if that is more.
SurveyPatches whitest(const std::vector<SurveyPatch>& patches, double most);

/// The third of those that lie in the whitest surroundings.
SurveyPatches quietest(const std::vector<SurveyPatch>& patches, double most);

/// For steady noise. A patch that only its corner takes across an edge is white, but too large.
SurveyPatches without_corners(SurveyPatches patches);

/// From 0 to 1, how well the patches show the noise. Texture passes for noise among gaps and uneven
/// weights, and where few patches are free of it.
double clarity(const std::vector<SurveyPatch>& patches);

/// Whether the white patches are too many to be only the finest part of a texture.
bool is_mostly_white(const std::vector<SurveyPatch>& patches);

/// Whether all that varies is edges between flat parts.
bool is_noiseless(const std::vector<SurveyPatch>& patches);

}  // namespace locbayes::grid
