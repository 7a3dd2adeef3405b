// Working responses for readings that boxes cannot merge: those with long tails, or under a custom
// law.
#pragma once

#include "smooth/grid/stages/plan.hpp"
#include "smooth/grid/stages/readings.hpp"

namespace locbayes::grid {

/// Replaces such readings by Gaussian ones that say the same near f, and leaves any others.
void to_working_responses(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                          Workspace& workspace);

}  // namespace locbayes::grid
