// Local means and ranks over a block.
#pragma once

#include <vector>

#include "methods/grid/noise_model.hpp"
#include "methods/grid/tile.hpp"

namespace locbayes::grid {

/// The mean under a tent that reaches 2^doublings - 1 cells each way, with 0 beyond the block.
Field tent_mean(const Field& values, int doublings, Workspace& workspace);

/// The same of `of(i)`, with 0 at the cells that were not observed.
template <class Of>
Field observed_mean(const Field& weight, int doublings, Workspace& workspace, const Of& of) {
  Field values = workspace.field();
  workspace.each([&](std::size_t i) {
    const float value = of(i);
    values[i] = weight[i] > kNoWeight ? value : 0;
  });
  return tent_mean(values, doublings, workspace);
}

/// How far each value stands above the mean under the smallest tent.
Field bumps(const Field& values, Workspace& workspace);

/// Each reading, held between the second lowest and the second highest of its observed neighbours.
/// That removes isolated spikes, and keeps edges, corners and thin lines.
Field clamp_to_neighbours(const Field& reading, const Field& weight, Workspace& workspace);

/// Takes the weight from the cells that the model's rule calls outliers.
void drop_outliers(const Field& reading, Field& weight, const NoiseModel& model,
                   Workspace& workspace);

/// The factor on the noise's sd around each cell, from the highest frequencies of the readings.
Field local_noise_size(const Field& reading, const Field& weight, const NoiseModel& model,
                       Workspace& workspace);

}  // namespace locbayes::grid
