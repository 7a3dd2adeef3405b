#include "smooth/grid/stages/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace locbayes::grid {
namespace {

constexpr Offset kTileCells = 40'000;
constexpr float kFar = 1e30F;

// Among the observed neighbours of a run of cells: the lowest and the highest, from the outside in
template <int kDepth>
struct Ranks {
  std::array<CellRun, kDepth> low;
  std::array<CellRun, kDepth> high;

  LOCBAYES_INLINE Ranks(const float* reading, const float* weight, const MultiIndex& offsets) {
    for (CellRun& rank : low) rank.fill(kFar);
    for (CellRun& rank : high) rank.fill(-kFar);
    for (const Offset offset : offsets) {
#pragma omp simd
      for (Offset i = 0; i < kRun; ++i) {
        const float value = reading[i + offset];
        const bool seen = weight[i + offset] > kNoWeight;
        float lower = seen ? value : kFar;
        float higher = seen ? value : -kFar;
        for (int k = 0; k < kDepth; ++k) {
          const float lowest = low[k][i];
          const float highest = high[k][i];
          low[k][i] = simd::min(lowest, lower);
          high[k][i] = simd::max(highest, higher);
          lower = simd::max(lowest, lower);
          higher = simd::min(highest, higher);
        }
      }
    }
  }
};

struct NeighbourPlanes {
  TilePlane reading, weight, result;
  MultiIndex offsets;
  Offset begin, end;
};

LOCBAYES_VECTORISED void clamp_runs(const NeighbourPlanes& cells) {
  for (Offset begin = cells.begin; begin < cells.end; begin += kRun) {
    const float* reading = &cells.reading[begin];
    float* result = &cells.result[begin];
    const Ranks<2> ranks(reading, &cells.weight[begin], cells.offsets);
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      const float low = ranks.low[1][i];
      const float high = ranks.high[1][i];
      result[i] = low <= high ? simd::clamp(reading[i], low, high) : reading[i];
    }
  }
}

template <int kDepth>
LOCBAYES_INLINE void screen_runs(const NeighbourPlanes& cells, const OutlierRule rule,
                                 const VarianceCurve variance) {
  for (Offset begin = cells.begin; begin < cells.end; begin += kRun) {
    const float* reading = &cells.reading[begin];
    const float* weight = &cells.weight[begin];
    float* result = &cells.result[begin];
    const Ranks<kDepth> ranks(reading, weight, cells.offsets);
#pragma omp simd
    for (Offset i = 0; i < kRun; ++i) {
      const float value = reading[i];
      const bool stuck =
          simd::min(std::abs(value - rule.stuck[0]), kFar) <= 1e-6F * std::abs(value) ||
          simd::min(std::abs(value - rule.stuck[1]), kFar) <= 1e-6F * std::abs(value);
      float low = ranks.low[1][i];
      float high = ranks.high[1][i];
      const float spread = std::abs(high - low);
      for (int k = 2; k < kDepth; ++k) {
        const bool deeper = stuck && ranks.low[k][i] <= ranks.high[k][i];
        low = deeper ? ranks.low[k][i] : low;
        high = deeper ? ranks.high[k][i] : high;
      }
      low = rule.only_alone && !stuck ? ranks.low[0][i] : low;
      high = rule.only_alone && !stuck ? ranks.high[0][i] : high;
      const float held = simd::clamp(value, simd::min(low, high), simd::max(low, high));
      const float sd = std::sqrt(variance(held) / simd::min(weight[i], 1.0F));
      const float limit =
          stuck ? 2 * sd : simd::max(rule.sds * sd + rule.spreads * spread, rule.least);
      result[i] = std::abs(value - held) > ((value - held) * rule.side < 0 ? 6 : 1) * limit
                      ? kNoWeight
                      : weight[i];
    }
  }
}

LOCBAYES_VECTORISED void screen(const NeighbourPlanes& cells, const OutlierRule& rule,
                                const VarianceCurve& variance) {
  if (!rule.has_stuck()) return screen_runs<2>(cells, rule, variance);
  screen_runs<4>(cells, rule, variance);
}

template <class Kernel>
Field over_neighbours(const Field& reading, const Field& weight, Workspace& workspace,
                      const Kernel& kernel) {
  const std::size_t axes = workspace.shape().size();
  const std::vector<MultiIndex> ways = ways_within(axes <= 3 ? 1.5 : 1, axes);
  Field result = workspace.field();
  workspace.for_tiles(MultiIndex(axes, 1), kTileCells, [&](const CacheTile& tile) {
    NeighbourPlanes cells{
        tile.load(reading, 0), tile.load(weight, 0), tile.plane(), {}, tile.begin(), tile.end()};
    for (const MultiIndex& way : ways) {
      if (dot(way, way) > 0) cells.offsets.push_back(dot(way, tile.steps()));
    }
    kernel(cells);
    tile.store(cells.result, result);
  });
  return result;
}

}  // namespace

Field clamp_to_neighbours(const Field& reading, const Field& weight, Workspace& workspace) {
  return over_neighbours(reading, weight, workspace,
                         [](const NeighbourPlanes& cells) { clamp_runs(cells); });
}

// Outliers that touch hide each other, until the first of them has gone.
void drop_outliers(const Field& reading, Field& weight, const NoiseModel& model,
                   Workspace& workspace) {
  VarianceCurve variance = model.variance;
  variance.constant *= model.summary == BoxStatistic::kFloor ? 3 : 1;
  variance.least = std::max(variance.least, variance.event * variance.event);
  OutlierRule rule = model.outliers;
  rule.sds *= model.local_scale[1];
  for (int round = 0; round < (model.outliers.only_alone && !model.outliers.has_stuck() ? 1 : 3);
       ++round) {
    weight = over_neighbours(reading, weight, workspace,
                             [&](const NeighbourPlanes& cells) { screen(cells, rule, variance); });
  }
}

}  // namespace locbayes::grid
