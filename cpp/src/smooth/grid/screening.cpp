#include "smooth/grid/screening.hpp"

#include <array>
#include <cmath>

#include "smooth/grid/stages/means.hpp"
#include "smooth/grid/stages/neighbours.hpp"

namespace locbayes::grid {
namespace {

// The factor on the noise's sd around each cell, from the highest frequencies of the readings.
// The second difference along two axes in turn is blind to planes and to upright edges. It has 6
// times the noise's sd, and its mean absolute value is √(2/π) of that.
Field local_noise_scale(const Field& reading, const Field& weight, const NoiseModel& model,
                        Workspace& workspace) {
  const std::array<std::size_t, 2> plane = plane_of(workspace.shape());
  const auto per_scale = static_cast<float>(std::sqrt(kPi / 2) / 6);
  Field scales = workspace.field();
  Field known = workspace.field();
  workspace.for_tiles(MultiIndex(workspace.shape().size(), 1), 40'000, [&](const CacheTile& tile) {
    const TilePlane z = tile.load(reading, 0);
    const TilePlane w = tile.load(weight, 0);
    const TilePlane scale = tile.plane();
    const TilePlane whole = tile.plane();
    for (Offset i = tile.begin(); i < tile.end(); ++i) {
      float difference = 0;
      float mean = 0;
      float least = w[i];
      for (const Offset down : {-1, 0, 1}) {
        for (const Offset across : {-1, 0, 1}) {
          const Offset j = i + down * tile.steps()[plane[0]] + across * tile.steps()[plane[1]];
          difference += (down == 0 ? -2.0F : 1.0F) * (across == 0 ? -2.0F : 1.0F) * z[j];
          mean += z[j] / 9;
          least = simd::min(least, w[j]);
        }
      }
      whole[i] = least > kNoWeight ? 1 : 0;
      const float found = per_scale * std::abs(difference) * std::sqrt(w[i] / model.variance(mean));
      scale[i] = whole[i] * simd::min(found, 3 * model.local_scale[1]);
    }
    tile.store(scale, scales);
    tile.store(whole, known);
  });
  const int doublings = workspace.shape().size() == 2 ? 4 : (workspace.shape().size() == 3 ? 3 : 1);
  scales = tent_mean(scales, doublings, workspace);
  known = tent_mean(known, doublings, workspace);
  workspace.each([&](std::size_t i) {
    constexpr float kPrior = 0.01F;
    scales[i] = simd::clamp((scales[i] + kPrior) / (known[i] + kPrior), model.local_scale[0],
                            model.local_scale[1]);
  });
  return scales;
}

}  // namespace

Layout::Placement place_in(const Region& region) {
  const MultiIndex steps = steps_of(region.size);
  return {-dot(region.first, steps), steps};
}

Screened read_block(const Source& source, const Region& region, const NoiseModel& model,
                    Workspace& workspace) {
  Screened block{{workspace.field(), workspace.field()}, {}, {}};
  Field& value = block.readings.value;
  Field& weight = block.readings.weight;
  if (model.general) block.readings.given.resize(value.size());
  const Layout::Placement place = place_in(region);
  read_rows(source, region, workspace.threads(),
            [&](const MultiIndex& cell, const auto& y, const auto& root) {
              const Offset first = place(cell);
              if (model.general) std::copy(y.begin(), y.end(), &block.readings.given[first]);
              for (std::size_t k = 0; k < y.size(); ++k) {
                const bool seen = root[k] > 0 && !model.is_code(y[k]);
                const double relative = simd::clamp(model.relative_root(root[k]), 1e-4, 1e4);
                value[first + k] = seen ? model.to_z(y[k]) : 0;
                weight[first + k] = seen ? relative * relative : kNoWeight;
              }
            });

  if (model.outliers.applies()) {
    drop_outliers(value, weight, model, workspace);
    block.outlier.resize(weight.size());
    workspace.each([&](std::size_t i) { block.outlier[i] = weight[i] <= kNoWeight ? 1 : 0; });
  }
  if (model.varies_with_place()) {
    block.scale = local_noise_scale(value, weight, model, workspace);
    workspace.each([&](std::size_t i) {
      if (weight[i] > kNoWeight) weight[i] /= block.scale[i] * block.scale[i];
    });
  }
  return block;
}

}  // namespace locbayes::grid
