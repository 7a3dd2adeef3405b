#include "methods/grid/screening.hpp"

#include "methods/grid/neighbours.hpp"

namespace locbayes::grid {

Layout::Place place_in(const Region& region) {
  const Shape steps = steps_of(region.size);
  return {-dot(region.first, steps), steps};
}

Screened read_block(const Source& source, const Region& region, const NoiseModel& model,
                    Workspace& workspace) {
  Screened block{{workspace.field(), workspace.field()}, {}, {}};
  Field& value = block.readings.value;
  Field& weight = block.readings.weight;
  if (model.general) block.readings.given.resize(value.size());
  const Layout::Place place = place_in(region);
  read_rows(source, region, workspace.threads(),
            [&](const Shape& cell, const auto& y, const auto& root) {
              const Offset first = place(cell);
              if (model.general) std::copy(y.begin(), y.end(), &block.readings.given[first]);
              for (std::size_t k = 0; k < y.size(); ++k) {
                const double z = (y[k] - model.centre) / model.unit;
                const double relative = simd::clamp(root[k] / model.root_unit, 1e-4, 1e4);
                value[first + k] =
                    root[k] > 0 ? simd::clamp<double>(z, -kLargestReading, kLargestReading) : 0;
                weight[first + k] = root[k] > 0 ? relative * relative : kNoWeight;
              }
            });

  if (model.outliers.applies()) {
    drop_outliers(value, weight, model, workspace);
    block.outlier.resize(weight.size());
    workspace.each([&](std::size_t i) { block.outlier[i] = weight[i] <= kNoWeight ? 1 : 0; });
  }
  if (model.varies_with_place()) {
    block.size = local_noise_size(value, weight, model, workspace);
    workspace.each([&](std::size_t i) {
      if (weight[i] > kNoWeight) weight[i] /= block.size[i] * block.size[i];
    });
  }
  return block;
}

}  // namespace locbayes::grid
