#include "smooth/grid/stages/channels.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

LOCBAYES_VECTORISED void mix_run(const std::vector<float*>& fields, const float* matrix,
                                 std::size_t first, std::size_t count, float* scratch) {
  const std::size_t size = fields.size();
  for (std::size_t k = 0; k < size; ++k) std::copy_n(fields[k] + first, count, scratch + k * kRun);
  for (std::size_t row = 0; row < size; ++row) {
    alignas(64) CellRun sum{};
    for (std::size_t k = 0; k < size; ++k) {
#pragma omp simd
      for (Offset i = 0; i < kRun; ++i) sum[i] += matrix[row * size + k] * scratch[k * kRun + i];
    }
    std::copy_n(sum.begin(), count, fields[row] + first);
  }
}

// In place, field r becomes Σ entry(r, k) field k.
template <class Part, class Entry>
void mix(std::vector<Part>& parts, Field Part::* member, const Entry& entry, Workspace& workspace) {
  std::vector<float*> fields;
  std::vector<float> matrix;
  for (std::size_t row = 0; row < parts.size(); ++row) {
    fields.push_back((parts[row].*member).data());
    for (std::size_t k = 0; k < parts.size(); ++k) matrix.push_back(entry(row, k));
  }
  workspace.for_cells([&](std::size_t first, std::size_t last) {
    std::vector<float> scratch(parts.size() * kRun);
    for (; first < last; first += kRun) {
      checkpoint();
      mix_run(fields, matrix.data(), first, std::min<std::size_t>(kRun, last - first),
              scratch.data());
    }
  });
}

// Among the channels that were observed
Field mean_weight(const std::vector<BlockReadings>& channels, Workspace& workspace) {
  Field sum(channels[0].weight.size(), 0);
  Field count = sum;
  for (const BlockReadings& channel : channels) {
    workspace.each([&](std::size_t i) {
      sum[i] += channel.weight[i];
      count[i] += channel.weight[i] > kNoWeight ? 1 : 0;
    });
  }
  workspace.each([&](std::size_t i) { sum[i] = count[i] > 0 ? sum[i] / count[i] : kNoWeight; });
  return sum;
}

// Brings a channel to the steady scale. The components have one weight, so a rough pilot replaces
// as much of a reading as falls short of it. Returns the variance that this adds to the result.
Field prepare(BlockReadings& channel, const NoiseModel& model, StagePlan plan, const Field& common,
              Workspace& workspace) {
  if (model.variance.is_flat() && !model.evens_tails && channel.weight == common) return {};
  plan.lattices.resize(1);
  const Field own = channel.weight;
  SteadyBlock steady = to_steady_scale(std::move(channel), model, plan, workspace);
  channel = std::move(steady.readings);
  BoxAverage& pilot = steady.pilot;
  workspace.each([&](std::size_t i) {
    const float share = simd::min(1.5F * own[i] / common[i], 1.0F);
    channel.value[i] = pilot.mean[i] + share * (channel.value[i] - pilot.mean[i]);
    pilot.variance[i] *= share < 1e-6F ? 1 : (1 - share) * (1 - share);
  });
  return std::move(pilot.variance);
}

}  // namespace

std::vector<BoxAverage> fit_channels(std::vector<BlockReadings> readings,
                                     const std::vector<const NoiseModel*>& models,
                                     const Components& components, const MultiIndex& shape,
                                     const Tilings& method, Workspace& workspace) {
  const std::size_t count = readings.size();
  const Field weight = mean_weight(readings, workspace);
  std::vector<BlockReadings> mixed = readings;
  std::vector<Field> added;
  for (std::size_t k = 0; k < count; ++k) {
    added.push_back(
        prepare(mixed[k], *models[k], plan_for(shape, *models[k], method), weight, workspace));
    mixed[k].weight = Field();
  }
  const auto loading = [&](std::size_t component, std::size_t channel) {
    return components.loadings[component * count + channel];
  };
  const auto sd = [&](std::size_t k) { return static_cast<float>(components.noise[k].unit); };
  mix(
      mixed, &BlockReadings::value,
      [&](std::size_t component, std::size_t k) { return loading(component, k) / sd(component); },
      workspace);

  std::vector<BoxAverage> fits;
  while (fits.size() < count) {
    const bool leads = fits.empty();
    std::vector<SteadyBlock> blocks;
    std::vector<StagePlan> plans;
    for (std::size_t k = fits.size(); k < std::min(fits.size() + kMostLayers, count); ++k) {
      plans.push_back(plan_for(shape, components.noise[k], method));
      // The groups of patches bring the first component's oblique edges to the others.
      if (k > 0) plans.back().lattices.resize(1);
      blocks.push_back(to_steady_scale({std::move(mixed[k].value), weight}, components.noise[k],
                                       plans.back(), workspace));
    }
    for (BoxAverage& fit : fit_steady(std::move(blocks), plans, workspace)) {
      if (!leads) fit.doublings = Field();
      fits.push_back(std::move(fit));
    }
  }

  const Field first_variance = fits[0].variance;
  const auto back = [&](std::size_t channel, std::size_t k) { return loading(k, channel) * sd(k); };
  mix(fits, &BoxAverage::mean, back, workspace);
  mix(
      fits, &BoxAverage::variance,
      [&](std::size_t channel, std::size_t k) { return back(channel, k) * back(channel, k); },
      workspace);
  for (std::size_t k = 0; k < count; ++k) {
    BoxAverage& fit = fits[k];
    if (k > 0) fit.doublings = fits[0].doublings;
    workspace.each([&](std::size_t i) {
      const float variance = fit.variance[i] + (added[k].empty() ? 0 : added[k][i]);
      fit.variance[i] = first_variance[i] < kUnknown ? simd::min(variance, kUnknown) : kUnknown;
    });
    from_steady_scale(readings[k], *models[k], plan_for(shape, *models[k], method), fit, workspace);
    readings[k] = {};
  }
  return fits;
}

}  // namespace locbayes::grid
