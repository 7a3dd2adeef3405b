#include "smooth/grid/stages/pilot.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/grid/stages/means.hpp"
#include "smooth/grid/stages/working_response.hpp"

namespace locbayes::grid {
namespace {

// Stein's estimate of the risk, since a posterior's variance is also its pull on the reading
LOCBAYES_VECTORISED void score(const BlockReadings& readings, const BoxAverage& fit,
                               const Field& upright, const StagePlan& plan, Field& cost,
                               std::size_t first, std::size_t last) {
  const BoxStatistic summary = plan.boxes.summary;
  const VarianceCurve curve = plan.boxes.variance;
  const std::array<float, 3> factors{plan.lattice_fit * kBitsPerNat, plan.lattice_cost,
                                     plan.lattice_log_variance};
  const std::array<const float*, 5> in{readings.value.data(), readings.weight.data(),
                                       fit.mean.data(), fit.variance.data(), upright.data()};
  float* out = cost.data();
#pragma omp simd
  for (std::size_t i = first; i < last; ++i) {
    const float weight = in[1][i];
    const float gap = residual(summary, in[0][i], weight, in[2][i]);
    const float precision = weight / (curve(in[4][i]) + 0.1F * curve.event * curve.event);
    const float risk = simd::min((gap * gap + factors[1] * in[3][i]) * precision, 50.0F);
    out[i] = weight > kNoWeight
                 ? factors[0] * risk + factors[2] * rough_log2(in[3][i] * precision + 1e-6F)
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

BoxAverage mix_lattices(const BlockReadings& readings, const StagePlan& plan,
                        Workspace& workspace) {
  const auto fit_on = [&](const BoxLattice& lattice) {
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

}  // namespace

BoxAverage fit_pilot(BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                     Workspace& workspace) {
  to_working_responses(readings, noise, plan, workspace);
  BoxAverage pilot = mix_lattices(readings, plan, workspace);
  if (noise.summary != BoxStatistic::kCeiling) return pilot;
  // A high box can cover low cells but not the reverse, so where an edge is unsure f leans high.
  workspace.each([&](std::size_t i) {
    const float f = pilot.mean[i];
    pilot.mean[i] = f / std::sqrt(1 + plan.ceiling_bias *
                                          simd::min(pilot.variance[i] / (f * f + 1e-30F), 4.0F));
  });
  return pilot;
}

}  // namespace locbayes::grid
