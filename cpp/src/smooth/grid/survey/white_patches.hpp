// Picks the patches that show the noise, and not the picture.
#pragma once

#include <vector>

#include "smooth/grid/survey/patch.hpp"

namespace locbayes::grid {

/// Nine in ten patches of pure noise have a colour below this.
constexpr double kWhite = 1.6;

/// The patches that vary, and whose `colour` is below `most`, or the whitest sixth if that is more.
Patches whitest(const std::vector<Patch>& patches, double most);

/// The third of those that lie in the whitest surroundings.
Patches quietest(const std::vector<Patch>& patches, double most);

/// For steady noise. A patch that only its corner takes across an edge is white, but too large.
Patches without_corners(Patches patches);

/// From 0 to 1, how well the patches show the noise. Texture passes for noise among gaps and uneven
/// weights, and where few patches are free of it.
double clarity(const std::vector<Patch>& patches);

/// Whether the white patches are too many to be only the finest part of a texture.
bool is_mostly_white(const std::vector<Patch>& patches);

/// Whether all that varies is edges between flat parts.
bool is_noiseless(const std::vector<Patch>& patches);

}  // namespace locbayes::grid
