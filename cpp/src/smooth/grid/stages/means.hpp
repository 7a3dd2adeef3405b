// Local means over a block.
#pragma once

#include "smooth/grid/stages/boxes.hpp"
#include "smooth/grid/stages/tile.hpp"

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

/// The mean of `of(i)` among the observed cells under the tent, or 0 if there are none.
template <class Of>
Field mean_among_observed(const Field& weight, int doublings, Workspace& workspace, const Of& of) {
  Field means = observed_mean(weight, doublings, workspace, of);
  const Field seen = observed_mean(weight, doublings, workspace, [](std::size_t) { return 1.0F; });
  workspace.each([&](std::size_t i) { means[i] /= seen[i] + 1e-6F; });
  return means;
}

/// Tukey's twicing of the weighted mean under the tent: that mean, plus the same of what it leaves.
/// Away from gaps it keeps any cubic.
Field twiced_mean(const Field& values, const Field& weight, int doublings, Workspace& workspace);

/// How far each value stands above the mean under the smallest tent.
Field bumps(const Field& values, Workspace& workspace);

}  // namespace locbayes::grid
