// The estimate on one block.
//
// Boxes give a pilot. From it come two estimates: a Wiener filter that restores texture, and planes
// that are fitted right up to the edges. Stein's estimate of their risks weighs them at each cell.
#pragma once

#include "smooth/grid/stages/pilot.hpp"

namespace locbayes::grid {

/// The variance is kUnknown at cells that lie far from every reading.
BoxAverage fit_block(BlockReadings readings, const NoiseModel& noise, const StagePlan& plan,
                     Workspace& workspace);

}  // namespace locbayes::grid
