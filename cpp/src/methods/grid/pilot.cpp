#include "methods/grid/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "methods/grid/neighbours.hpp"

namespace locbayes::grid {
namespace {

// Stein's estimate of the risk, since a posterior's variance is also its pull on the reading
LOCBAYES_VECTORISED void score(const Readings& readings, const BoxAverage& fit,
                               const Field& upright, const Plan& plan, Field& cost,
                               std::size_t first, std::size_t last) {
  const Summary summary = plan.boxes.summary;
  const VarianceCurve curve = plan.boxes.variance;
  const std::array<float, 3> price{plan.lattice_fit * kBitsPerNat, plan.lattice_cost,
                                   plan.lattice_doubt};
  const std::array<const float*, 5> in{readings.value.data(), readings.weight.data(),
                                       fit.mean.data(), fit.variance.data(), upright.data()};
  float* out = cost.data();
#pragma omp simd
  for (std::size_t i = first; i < last; ++i) {
    const float weight = in[1][i];
    const float gap = residual(summary, in[0][i], weight, in[2][i]);
    const float precision = weight / (curve(in[4][i]) + 0.1F * curve.event * curve.event);
    const float risk = simd::min((gap * gap + price[1] * in[3][i]) * precision, 50.0F);
    out[i] = weight > kNoWeight
                 ? price[0] * risk + price[2] * rough_log2(in[3][i] * precision + 1e-6F)
                 : 0;
  }
}

// `total` is the cost that stands for all the lattices so far.
LOCBAYES_VECTORISED void mix(const BoxAverage& next, const Field& cost, BoxAverage& sum,
                             Field& total, std::size_t first, std::size_t last) {
  const std::array<const float*, 4> in{next.mean.data(), next.variance.data(),
                                       next.doublings.data(), cost.data()};
  const std::array<float*, 4> out{sum.mean.data(), sum.variance.data(), sum.doublings.data(),
                                  total.data()};
#pragma omp simd
  for (std::size_t i = first; i < last; ++i) {
    const float least = simd::min(out[3][i], in[3][i]);
    const float weight = rough_exp2(least - in[3][i]);
    const float both = weight + rough_exp2(least - out[3][i]);
    const float share = in[1][i] < kUnknown && out[1][i] < kUnknown ? weight / both : 0;
    out[0][i] += share * (in[0][i] - out[0][i]);
    out[1][i] = (1 - share) * out[1][i] + share * in[1][i];
    out[2][i] += share * (in[2][i] - out[2][i]);
    out[3][i] = least - rough_log2(both);
  }
}

BoxAverage mix_lattices(const Readings& readings, const Plan& plan, Workspace& workspace) {
  const auto fit_on = [&](const Lattice& lattice) {
    return average_boxes(readings.value, readings.weight, plan.boxes, lattice, workspace);
  };
  BoxAverage sum = fit_on(plan.lattices[0]);
  if (plan.lattices.size() == 1) return sum;
  const Field upright = plan.boxes.variance.is_flat() ? Field() : sum.mean;
  const auto cost_of = [&](const BoxAverage& fit) {
    Field cost = workspace.field();
    workspace.for_cells([&](std::size_t first, std::size_t last) {
      score(readings, fit, upright.empty() ? fit.mean : upright, plan, cost, first, last);
    });
    return tent_mean(cost, plan.near_tent, workspace);
  };
  Field total = cost_of(sum);
  for (std::size_t k = 1; k < plan.lattices.size(); ++k) {
    const BoxAverage next = fit_on(plan.lattices[k]);
    const Field cost = cost_of(next);
    workspace.for_cells(
        [&](std::size_t first, std::size_t last) { mix(next, cost, sum, total, first, last); });
  }
  return sum;
}

Field upright_fit(const Field& value, const Field& weight, const Plan& plan, Workspace& workspace) {
  return average_boxes(value, weight, plan.boxes, plan.lattices[0], workspace).mean;
}

Field without_spikes(const Readings& readings, Workspace& workspace) {
  return clamp_to_neighbours(clamp_to_neighbours(readings.value, readings.weight, workspace),
                             readings.weight, workspace);
}

// One step of Fisher scoring, from a fit that spikes cannot pull
void linearise_student(Readings& readings, float df, const Plan& plan, Workspace& workspace) {
  const float information = (df + 1) / (df + 3);
  Field& weight = readings.weight;
  const Field calm = without_spikes(readings, workspace);
  workspace.each([&](std::size_t i) { weight[i] = simd::max(weight[i] * information, kNoWeight); });
  const Field f = upright_fit(calm, weight, plan, workspace);
  workspace.each([&](std::size_t i) {
    const float gap = readings.value[i] - f[i];
    readings.value[i] = f[i] + gap * (df + 3) / (df + gap * gap * weight[i] / information);
  });
}

// Boxes would take each reading far out in a long tail for a feature. Its excess over its
// neighbours is shared among the cells around instead, which keeps the mean.
void even_out_tails(Readings& readings, const Plan& plan, Workspace& workspace) {
  Field excess = clamp_to_neighbours(readings.value, readings.weight, workspace);
  Field seen = workspace.field();
  workspace.each([&](std::size_t i) {
    const float gap = readings.value[i] - excess[i];
    const float allowed = 1 / std::sqrt(readings.weight[i]);
    seen[i] = readings.weight[i] > kNoWeight ? 1 : 0;
    excess[i] = gap - simd::clamp(gap, -allowed, allowed);
    readings.value[i] -= excess[i];
  });
  excess = tent_mean(excess, plan.wide_tent, workspace);
  seen = tent_mean(seen, plan.wide_tent, workspace);
  workspace.each([&](std::size_t i) { readings.value[i] += excess[i] / (seen[i] + 1e-6F); });
}

void linearise_general(Readings& readings, const NoiseModel& noise, const Plan& plan,
                       Workspace& workspace) {
  const Law& law = *noise.general->law;
  const double y_unit = noise.general->sample.y_unit;
  const double centre = noise.centre / y_unit;
  const double unit = noise.unit / y_unit;
  const Range range = law.inner_range();
  Readings working{workspace.field(), readings.weight};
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
  working.value = without_spikes(working, workspace);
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

BoxAverage fit_pilot(Readings& readings, const NoiseModel& noise, const Plan& plan,
                     Workspace& workspace) {
  if (noise.evens_tails) even_out_tails(readings, plan, workspace);
  if (noise.df > 0) linearise_student(readings, noise.df, plan, workspace);
  if (noise.general) linearise_general(readings, noise, plan, workspace);
  BoxAverage pilot = mix_lattices(readings, plan, workspace);
  if (noise.summary != Summary::kCeiling) return pilot;
  // A high box can cover low cells but not the reverse, so where an edge is unsure f leans high.
  workspace.each([&](std::size_t i) {
    const float f = pilot.mean[i];
    pilot.mean[i] = f / std::sqrt(1 + plan.ceiling_bias *
                                          simd::min(pilot.variance[i] / (f * f + 1e-30F), 4.0F));
  });
  return pilot;
}

}  // namespace locbayes::grid
