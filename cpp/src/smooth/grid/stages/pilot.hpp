// The first estimate of f: boxes under the true law, on every lattice.
#pragma once

#include "smooth/grid/stages/plan.hpp"
#include "smooth/grid/stages/readings.hpp"

namespace locbayes::grid {

/// It first tames the readings.
BoxAverage fit_pilot(Readings& readings, const NoiseModel& noise, const Plan& plan,
                     Workspace& workspace);

}  // namespace locbayes::grid
