// Reads patches from all over a grid.
#pragma once

#include <vector>

#include "smooth/grid/source.hpp"
#include "smooth/grid/survey/patch.hpp"

namespace locbayes::grid {

/// For each axis, the indices of the cells that `read_patches` looks at first.
std::vector<MultiIndex> surveyed_indices(const MultiIndex& shape);

/// Reads the cells at the patch's place, which may have been chosen on another channel.
void read_patch(const Source& source, SurveyPatch& patch);

/// Those with an observed cell. If the usual places are all blank, it looks everywhere.
std::vector<SurveyPatch> read_patches(const Source& source);

}  // namespace locbayes::grid
