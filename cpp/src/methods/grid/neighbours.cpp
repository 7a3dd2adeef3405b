#include "methods/grid/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace locbayes::grid {
namespace {

constexpr Offset kTileCells = 40'000;
constexpr float kFar = 1e30F;

// Widens a box forward and backward at once, by the taps 1 2 1 at this distance.
LOCBAYES_VECTORISED void widen(const float* in, Offset apart, float* out, Offset begin,
                               Offset end) {
#pragma omp simd
  for (Offset i = begin; i < end; ++i)
    out[i] = 0.5F * in[i] + 0.25F * (in[i - apart] + in[i + apart]);
}

// Among the observed neighbours of a run of cells: the lowest and the highest, from the outside in
template <int kDepth>
struct Ranks {
  std::array<Run, kDepth> low;
  std::array<Run, kDepth> high;

  LOCBAYES_INLINE Ranks(const float* reading, const float* weight, const Shape& offsets) {
    for (Run& rank : low) rank.fill(kFar);
    for (Run& rank : high) rank.fill(-kFar);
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

struct Neighbourhood {
  Plane reading, weight, result;
  Shape offsets;
  Offset begin, end;
};

LOCBAYES_VECTORISED void clamp_runs(const Neighbourhood& cells) {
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
LOCBAYES_INLINE void screen_runs(const Neighbourhood& cells, const OutlierRule rule,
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
      const float size = std::sqrt(variance(held) / simd::min(weight[i], 1.0F));
      const float limit =
          stuck ? 2 * size : simd::max(rule.sizes * size + rule.spreads * spread, rule.least);
      result[i] = std::abs(value - held) > ((value - held) * rule.side < 0 ? 6 : 1) * limit
                      ? kNoWeight
                      : weight[i];
    }
  }
}

LOCBAYES_VECTORISED void screen(const Neighbourhood& cells, const OutlierRule& rule,
                                const VarianceCurve& variance) {
  if (!rule.has_stuck()) return screen_runs<2>(cells, rule, variance);
  screen_runs<4>(cells, rule, variance);
}

template <class Kernel>
Field over_neighbours(const Field& reading, const Field& weight, Workspace& workspace,
                      const Kernel& kernel) {
  const std::size_t axes = workspace.shape().size();
  const std::vector<Shape> ways = ways_within(axes <= 3 ? 1.5 : 1, axes);
  Field result = workspace.field();
  workspace.for_tiles(Shape(axes, 1), kTileCells, [&](const Tile& tile) {
    Neighbourhood cells{
        tile.load(reading, 0), tile.load(weight, 0), tile.plane(), {}, tile.begin(), tile.end()};
    for (const Shape& way : ways) {
      if (dot(way, way) > 0) cells.offsets.push_back(dot(way, tile.steps()));
    }
    kernel(cells);
    tile.store(cells.result, result);
  });
  return result;
}

}  // namespace

Field tent_mean(const Field& values, int doublings, Workspace& workspace) {
  Field means = workspace.field();
  const std::size_t axes = workspace.shape().size();
  workspace.for_tiles(Shape(axes, two_to(doublings) - 1), 2 * kTileCells, [&](const Tile& tile) {
    Plane in = tile.load(values, 0);
    Plane out = tile.plane();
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

Field bumps(const Field& values, Workspace& workspace) {
  const Field inside = tent_mean(Field(values.size(), 1), 1, workspace);
  Field result = tent_mean(values, 1, workspace);
  workspace.each([&](std::size_t i) { result[i] = values[i] - result[i] / inside[i]; });
  return result;
}

Field clamp_to_neighbours(const Field& reading, const Field& weight, Workspace& workspace) {
  return over_neighbours(reading, weight, workspace,
                         [](const Neighbourhood& cells) { clamp_runs(cells); });
}

// Outliers that touch hide each other, until the first of them has gone.
void drop_outliers(const Field& reading, Field& weight, const NoiseModel& model,
                   Workspace& workspace) {
  VarianceCurve variance = model.variance;
  variance.constant *= model.summary == Summary::kFloor ? 3 : 1;
  variance.least = std::max(variance.least, variance.event * variance.event);
  OutlierRule rule = model.outliers;
  rule.sizes *= model.local_size[1];
  for (int round = 0; round < (model.outliers.only_alone && !model.outliers.has_stuck() ? 1 : 3);
       ++round) {
    weight = over_neighbours(reading, weight, workspace,
                             [&](const Neighbourhood& cells) { screen(cells, rule, variance); });
  }
}

// The second difference along two axes in turn is blind to planes and to upright edges. It has 6
// times the noise's sd, and its mean size is √(2/π) of that.
Field local_noise_size(const Field& reading, const Field& weight, const NoiseModel& model,
                       Workspace& workspace) {
  const std::array<std::size_t, 2> plane = plane_of(workspace.shape());
  const auto per_size = static_cast<float>(std::sqrt(kPi / 2) / 6);
  Field sizes = workspace.field();
  Field known = workspace.field();
  workspace.for_tiles(Shape(workspace.shape().size(), 1), kTileCells, [&](const Tile& tile) {
    const Plane z = tile.load(reading, 0);
    const Plane w = tile.load(weight, 0);
    const Plane size = tile.plane();
    const Plane whole = tile.plane();
    for (Offset i = tile.begin(); i < tile.end(); ++i) {
      float difference = 0;
      float mean = 0;
      float least = kFar;
      for (const Offset down : {-1, 0, 1}) {
        for (const Offset across : {-1, 0, 1}) {
          const Offset j = i + down * tile.steps()[plane[0]] + across * tile.steps()[plane[1]];
          difference += (down == 0 ? -2.0F : 1.0F) * (across == 0 ? -2.0F : 1.0F) * z[j];
          mean += z[j] / 9;
          least = simd::min(least, w[j]);
        }
      }
      whole[i] = least > kNoWeight ? 1 : 0;
      const float found = per_size * std::abs(difference) * std::sqrt(w[i] / model.variance(mean));
      size[i] = whole[i] * simd::min(found, 3 * model.local_size[1]);
    }
    tile.store(size, sizes);
    tile.store(whole, known);
  });
  const int doublings = workspace.shape().size() == 2 ? 4 : (workspace.shape().size() == 3 ? 3 : 1);
  sizes = tent_mean(sizes, doublings, workspace);
  known = tent_mean(known, doublings, workspace);
  workspace.each([&](std::size_t i) {
    constexpr float kPrior = 0.01F;
    sizes[i] = simd::clamp((sizes[i] + kPrior) / (known[i] + kPrior), model.local_size[0],
                           model.local_size[1]);
  });
  return sizes;
}

}  // namespace locbayes::grid
