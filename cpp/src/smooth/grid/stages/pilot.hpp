// The first estimate of f: boxes under the true law, on every lattice.
#pragma once

#include "smooth/grid/stages/plan.hpp"
#include "smooth/grid/stages/readings.hpp"

namespace locbayes::grid {

/// It first replaces the readings by working responses, where boxes need that.
BoxAverage fit_pilot(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                     Workspace& workspace);

}  // namespace locbayes::grid
