#include "smooth/grid/stages/variance.hpp"

#include <cmath>

#include "smooth/grid/stages/means.hpp"
#include "smooth/grid/tuning.hpp"

namespace locbayes::grid {
namespace {

// Detail too faint to recover still shows over a wide region, in what the facets leave.
Field left_by_facets(const Blend& blend, const StagePlan& plan, Workspace& workspace) {
  // What the facets leave of pure noise has this share of its power at low frequencies.
  constexpr float kRippleOfNoise = 0.7F;
  const Field& weight = blend.readings.weight;
  const auto axes = static_cast<float>(workspace.shape().size());
  Field ripple = workspace.field();
  Field power = workspace.field();
  Field seen = workspace.field();
  workspace.each([&](std::size_t i) {
    seen[i] = weight[i] > kNoWeight ? 1 : 0;
    ripple[i] = seen[i] * (blend.readings.value[i] - blend.facets[i]) * std::sqrt(weight[i]);
    power[i] = simd::min(ripple[i] * ripple[i] * plan.inflation, 9.0F);
  });
  ripple = tent_mean(ripple, plan.near_tent, workspace);
  // A tent of two boxes of n cells passes (2 n² + 1) / (3 n³) of white noise along each axis.
  const auto n = static_cast<float>(two_to(plan.near_tent));
  const float gain = std::pow(3 * n * n * n / (2 * n * n + 1), axes);
  workspace.each([&](std::size_t i) { ripple[i] = simd::min(gain * ripple[i] * ripple[i], 4.0F); });
  for (Field* field : {&ripple, &power, &seen})
    *field = tent_mean(*field, plan.far_tent, workspace);
  const VarianceFactors factors = plan.variance;
  workspace.each([&](std::size_t i) {
    const float smooth = ripple[i] / (power[i] + 0.02F * seen[i] + 1e-9F) - kRippleOfNoise;
    const float excess = power[i] / (seen[i] + 1e-9F) - 1;
    ripple[i] = factors.ripple * simd::clamp(smooth, 0.0F, 0.6F) +
                factors.grain * simd::clamp(excess, 0.0F, 0.4F);
  });
  return ripple;
}

// Where a region is textured or curved, some of that has gone unseen. Geometric means tell such a
// region from a plane that noise has ruffled, or that an edge crosses.
void add_for_texture(const Blend& blend, const StagePlan& plan, Field& unseen,
                     Workspace& workspace) {
  const auto local_mean = [&](const auto& of) {
    return observed_mean(blend.readings.weight, plan.wide_tent, workspace, of);
  };
  const Field bump = bumps(blend.facets, workspace);
  const Field curved =
      local_mean([&](std::size_t i) { return rough_log2(bump[i] * bump[i] + 6e-10F); });
  const Field busy =
      local_mean([&](std::size_t i) { return rough_log2(1.001F - blend.share_of_facets[i]); });
  const Field seen = local_mean([](std::size_t) { return 1.0F; });
  const VarianceFactors factors = plan.variance;
  const Field& scarcity = blend.scarcity.empty() ? seen : blend.scarcity;
  const float per_scarcity = blend.scarcity.empty() ? 0 : factors.scarcity;
  workspace.each([&](std::size_t i) {
    const float weight = simd::max(blend.usual_weight[i], kNoWeight);
    const float texture = rough_exp2(simd::min(busy[i] / (seen[i] + 1e-9F), 0.0F));
    const float curvature = weight * rough_exp2(simd::min(curved[i] / (seen[i] + 1e-9F), 0.0F));
    unseen[i] += factors.texture * simd::max(texture - factors.texture_from, 0.0F) +
                 simd::min(factors.curvature * curvature, 0.1F) +
                 per_scarcity * simd::min(scarcity[i] / weight, 4.0F) * texture * texture;
  });
}

}  // namespace

Field variance_of(const Blend& blend, const StagePlan& plan, Workspace& workspace) {
  const VarianceFactors factors = plan.variance;
  Field variance = left_by_facets(blend, plan, workspace);
  if (factors.texture > 0) add_for_texture(blend, plan, variance, workspace);
  workspace.each([&](std::size_t i) {
    const float share = blend.share_of_facets[i];
    const float gap = blend.facets[i] - blend.textured.mean[i];
    const float rough =
        factors.boxes * blend.boxes_variance[i] + factors.wiener * blend.textured.variance[i];
    const float total =
        (1 - share) * ((1 - share) * rough + factors.disagreement * share * gap * gap) +
        (factors.least + variance[i]) / simd::max(blend.usual_weight[i], kNoWeight);
    variance[i] = blend.usual_weight[i] > 0 ? total : kUnknown;
  });
  return variance;
}

void add_for_misfit(const BlockReadings& readings, const Field& textured, BoxAverage& fit,
                    Workspace& workspace) {
  const Field& weight = readings.weight;
  const Field misfit = observed_mean(weight, 1, workspace, [&](std::size_t i) {
    return (readings.value[i] - fit.mean[i]) * std::sqrt(weight[i]);
  });
  // The smallest tent passes 3/8 of white noise along each axis. This is three times that.
  const auto by_chance = static_cast<float>(3 * std::pow(0.375, workspace.shape().size()));
  const auto factor = static_cast<float>(tuning::kMisfitVariance);
  workspace.each([&](std::size_t i) {
    const float excess = simd::max(misfit[i] * misfit[i] - by_chance, 0.0F);
    fit.variance[i] += weight[i] > kNoWeight ? factor * textured[i] * excess / weight[i] : 0;
  });
}

}  // namespace locbayes::grid
