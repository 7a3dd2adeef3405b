// Shrinking takes more from peaks than it gives to their surroundings. This gives it back.
#pragma once

#include "smooth/grid/stages/readings.hpp"

namespace locbayes::grid {

/// Moves the fit so that the weighted residuals sum to 0 over the block, and to about 0 under any
/// tent of these doublings. A cell moves in proportion to the sd of its noise.
void keep_totals(const BlockReadings& readings, const VarianceCurve& variance, int doublings,
                 BoxAverage& fit, Workspace& workspace);

}  // namespace locbayes::grid
