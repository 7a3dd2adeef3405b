#include "smooth/grid/stages/working_response.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/grid/stages/means.hpp"
#include "smooth/grid/stages/neighbours.hpp"

namespace locbayes::grid {
namespace {

Field upright_fit(const Field& value, const Field& weight, const StagePlan& plan,
                  Workspace& workspace) {
  return average_boxes(value, weight, plan.boxes, plan.lattices[0], workspace).mean;
}

Field winsorise(const BlockReadings& readings, Workspace& workspace) {
  return clamp_to_neighbours(clamp_to_neighbours(readings.value, readings.weight, workspace),
                             readings.weight, workspace);
}

// One step of Fisher scoring, from a fit that outliers cannot pull
void linearise_student(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                       Workspace& workspace) {
  const float df = noise.df;
  const float information = (df + 1) / (df + 3);
  Field& weight = readings.weight;
  const Field winsorised = winsorise(readings, workspace);
  workspace.each([&](std::size_t i) { weight[i] = simd::max(weight[i] * information, kNoWeight); });
  const Field f = upright_fit(winsorised, weight, plan, workspace);
  // Where detail is far larger than the noise, that fit has lost the tips of it. There a reading
  // stands, unless it is far out even for such detail.
  const float least = noise.is_faint ? 0.8F : 0;
  Field rough(f.size(), 0);
  if (noise.is_faint) {
    const Field bump = bumps(f, workspace);
    rough = observed_mean(weight, std::min(plan.near_tent, 2), workspace,
                          [&](std::size_t i) { return bump[i] * bump[i] * weight[i]; });
  }
  workspace.each([&](std::size_t i) {
    const float gap = readings.value[i] - f[i];
    const float square = gap * gap * weight[i] / information;
    const float far = simd::min(square / (400 * rough[i] + 50), 1e6F);
    const float detail = simd::min(least + 5 * rough[i], 1.0F) / (1 + far * far);
    readings.value[i] = f[i] + gap * ((1 - detail) * (df + 3) / (df + square) + detail);
  });
}

// Boxes would take each reading far out in a long tail for a feature. Its excess over its
// neighbours is shared among the cells around instead, which keeps the mean.
void even_out_tails(BlockReadings& readings, const StagePlan& plan, Workspace& workspace) {
  Field excess = clamp_to_neighbours(readings.value, readings.weight, workspace);
  workspace.each([&](std::size_t i) {
    const float gap = readings.value[i] - excess[i];
    const float allowed = 1 / std::sqrt(readings.weight[i]);
    excess[i] = gap - simd::clamp(gap, -allowed, allowed);
    readings.value[i] -= excess[i];
  });
  const Field shared = mean_among_observed(readings.weight, plan.wide_tent, workspace,
                                           [&](std::size_t i) { return excess[i]; });
  workspace.each([&](std::size_t i) { readings.value[i] += shared[i]; });
}

void linearise_general(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                       Workspace& workspace) {
  const Law& law = *noise.general->law;
  const double y_unit = noise.general->sample.y_unit;
  const double centre = noise.centre / y_unit;
  const double unit = noise.unit / y_unit;
  const Range range = law.inner_range();
  BlockReadings working{workspace.field(), readings.weight};
  workspace.for_cells([&](std::size_t first, std::size_t last) {
    std::vector<double> y;
    for (std::size_t i = first; i < last; ++i) y.push_back(readings.given[i] / y_unit);
    Buffer<double> storage;
    const Values f = law.likeliest(y, storage);
    for (std::size_t k = 0; k < f.size(); ++k) {
      working.value[first + k] =
          std::clamp<double>((f[k] - centre) / unit, -kLargestReading, kLargestReading);
    }
  });
  const Field likeliest = working.value;
  working.value = winsorise(working, workspace);
  for (int round = 0; round < 3; ++round) {
    const Field pilot = upright_fit(working.value, working.weight, plan, workspace);
    workspace.for_cells([&](std::size_t first, std::size_t last) {
      std::vector<std::size_t> cells;
      std::vector<double> y, f;
      for (std::size_t i = first; i < last; ++i) {
        if (readings.weight[i] <= kNoWeight) continue;
        cells.push_back(i);
        y.push_back(readings.given[i] / y_unit);
        f.push_back(std::clamp(centre + unit * pilot[i], range.low + 1e-3 * unit,
                               range.high - 1e-3 * unit));
      }
      if (cells.empty()) return;
      std::vector<double> value(y.size()), precision(y.size());
      law.linearise({y, {}, f}, value, precision);
      // At an end of f's range the law takes the noise to die away, which Rice's does not. So no
      // reading counts without limit, nor steps far past where it alone would put f.
      constexpr double kMostWeight = 16;
      for (std::size_t k = 0; k < cells.size(); ++k) {
        const double alone = centre + unit * likeliest[cells[k]];
        const double score = (value[k] - f[k]) * precision[k];
        const double longest = 2 * (std::abs(alone - f[k]) + unit);
        precision[k] = std::max(std::min(precision[k], kMostWeight / (unit * unit)),
                                std::abs(score) / longest);
        value[k] = f[k] + score / precision[k];
      }
      for (std::size_t k = 0; k < cells.size(); ++k) {
        const double z = (value[k] - centre) / unit;
        const bool sound = std::abs(z) < kLargestReading && precision[k] > 0;
        working.value[cells[k]] = sound ? static_cast<float>(z) : pilot[cells[k]];
        working.weight[cells[k]] = sound ? std::clamp(precision[k] * unit * unit, 1e-6, 1e6) : 1e-6;
      }
    });
  }
  readings = std::move(working);
}

}  // namespace

void to_working_responses(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                          Workspace& workspace) {
  if (noise.evens_tails) even_out_tails(readings, plan, workspace);
  if (noise.df > 0) linearise_student(readings, noise, plan, workspace);
  if (noise.general) linearise_general(readings, noise, plan, workspace);
}

}  // namespace locbayes::grid
