// Compares each reading with the ranks of its neighbours.
#pragma once

#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/stages/tile.hpp"

namespace locbayes::grid {

/// Each reading, held between the second lowest and the second highest of its observed neighbours.
/// That removes isolated outliers, and keeps edges, corners and thin lines.
Field clamp_to_neighbours(const Field& reading, const Field& weight, Workspace& workspace);

/// Takes the weight from the cells that the model's rule calls outliers.
void drop_outliers(const Field& reading, Field& weight, const NoiseModel& model,
                   Workspace& workspace);

}  // namespace locbayes::grid
