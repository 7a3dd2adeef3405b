// The estimate on one block.
//
// Boxes give a pilot. From it come two estimates: a Wiener filter that restores texture, and planes
// that are fitted right up to the edges. Stein's estimate of their risks weighs them at each cell.
// On a picture, that blend then guides a nonlocal stage.
#pragma once

#include <vector>

#include "smooth/grid/stages/pilot.hpp"

namespace locbayes::grid {

/// So many components of a picture share their groups of patches.
constexpr std::size_t kMostLayers = 3;

/// In units where a reading of weight 1 has the variance 1.
struct SteadyBlock {
  BlockReadings readings;
  BoxAverage pilot;
  /// For counts, 1 over their variance at weight 1. Else it is empty.
  Field scarcity;
};

/// Fits the pilot, and takes the readings to that scale along its tangent at the pilot.
SteadyBlock to_steady_scale(BlockReadings readings, const NoiseModel& noise, const StagePlan& plan,
                            Workspace& workspace);

/// The stages after the pilot, on up to kMostLayers blocks that have the same weights.
std::vector<BoxAverage> fit_steady(std::vector<SteadyBlock> blocks,
                                   const std::vector<StagePlan>& plans, Workspace& workspace);

/// Takes a fit back to the scale of the readings, and keeps their totals if f is their mean.
void from_steady_scale(const BlockReadings& readings, const NoiseModel& noise,
                       const StagePlan& plan, BoxAverage& fit, Workspace& workspace);

/// All three in turn. The variance is kUnknown at cells that lie far from every reading.
BoxAverage fit_block(const BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                     Workspace& workspace);

}  // namespace locbayes::grid
