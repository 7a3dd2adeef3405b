#include "smooth/grid/stages/means.hpp"

#include <utility>

namespace locbayes::grid {
namespace {

constexpr Offset kTileCells = 80'000;

// Widens a box forward and backward at once, by the taps 1 2 1 at this distance.
LOCBAYES_VECTORISED void widen(const float* in, Offset apart, float* out, Offset begin,
                               Offset end) {
#pragma omp simd
  for (Offset i = begin; i < end; ++i)
    out[i] = 0.5F * in[i] + 0.25F * (in[i - apart] + in[i + apart]);
}

}  // namespace

Field tent_mean(const Field& values, int doublings, Workspace& workspace) {
  Field means = workspace.field();
  const std::size_t axes = workspace.shape().size();
  workspace.for_tiles(
      MultiIndex(axes, two_to(doublings) - 1), kTileCells, [&](const CacheTile& tile) {
        TilePlane in = tile.load(values, 0);
        TilePlane out = tile.plane();
        Offset lost = 0;
        for (const Offset step : tile.steps()) {
          for (int level = 0; level < doublings; ++level) {
            lost += step * two_to(level);
            widen(in.get(), step * two_to(level), out.get(), lost, tile.size() - lost);
            std::swap(in, out);
          }
        }
        tile.store(in, means);
      });
  return means;
}

Field twiced_mean(const Field& values, const Field& weight, int doublings, Workspace& workspace) {
  const Field total = tent_mean(weight, doublings, workspace);
  Field mean(values.size(), 0);
  for (int round = 0; round < 2; ++round) {
    const Field left = observed_mean(weight, doublings, workspace, [&](std::size_t i) {
      return weight[i] * (values[i] - mean[i]);
    });
    workspace.each([&](std::size_t i) { mean[i] += left[i] / total[i]; });
  }
  return mean;
}

Field bumps(const Field& values, Workspace& workspace) {
  const Field inside = tent_mean(Field(values.size(), 1), 1, workspace);
  Field result = tent_mean(values, 1, workspace);
  workspace.each([&](std::size_t i) { result[i] = values[i] - result[i] / inside[i]; });
  return result;
}

}  // namespace locbayes::grid
