// The estimate on one block of several channels, by way of their principal components.
#pragma once

#include <vector>

#include "smooth/grid/stages/block.hpp"

namespace locbayes::grid {

std::vector<BoxAverage> fit_channels(std::vector<BlockReadings> readings,
                                     const std::vector<const NoiseModel*>& models,
                                     const Components& components, const MultiIndex& shape,
                                     const Tilings& method, Workspace& workspace);

}  // namespace locbayes::grid
