#include "smooth/grid/stages/block.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/grid/stages/means.hpp"
#include "smooth/grid/stages/nonlocal.hpp"
#include "smooth/grid/stages/stabiliser.hpp"
#include "smooth/grid/stages/totals.hpp"
#include "smooth/grid/stages/variance.hpp"
#include "smooth/grid/tuning.hpp"

namespace locbayes::grid {
namespace {

// What the local stages leave for the nonlocal one
struct BlendedLayer {
  BoxAverage fit;
  // Readings that are about as noisy as their neighbours, and that noise's variance
  Field reading, noise;
  // The share of the estimate that is not the facets'
  Field textured;
};

// All in units where a reading of weight 1 has the variance 1
class Stages {
 public:
  Stages(SteadyBlock block, const StagePlan& plan, Workspace& workspace)
      : readings_(std::move(block.readings)),
        pilot_(std::move(block.pilot)),
        scarcity_(std::move(block.scarcity)),
        plan_(plan),
        workspace_(workspace) {}

  BlendedLayer run() && {
    find_usual_weight();
    BlendedLayer result;
    const Filtered textured = restore_texture(result.reading, result.noise);
    const Facets faceted = fit_planes();
    result.textured = share_of_facets(textured, faceted);
    const Field pull = pull_of_blend(textured, faceted, result.textured);
    blend(textured, faceted, result.textured);
    workspace_.each([&](std::size_t i) { result.textured[i] = 1 - result.textured[i]; });
    if (plan_.shading) blend_shading(pull, result.textured);
    if (plan_.boxes.summary == BoxStatistic::kMean)
      add_for_misfit(readings_, result.textured, pilot_, workspace_);
    widen_holes();
    result.fit = std::move(pilot_);
    return result;
  }

 private:
  // Among the observed cells nearby. It is 0 in a hole.
  void find_usual_weight() {
    const Field& weight = readings_.weight;
    if (std::all_of(weight.begin(), weight.end(), [&](float w) { return w == weight[0]; }) &&
        weight[0] > kNoWeight) {
      usual_weight_ = weight;
      return;
    }
    Field seen = workspace_.field();
    Field logs = workspace_.field();
    workspace_.each([&](std::size_t i) {
      seen[i] = weight[i] > kNoWeight ? 1 : 0;
      logs[i] = seen[i] * rough_log2(weight[i]);
    });
    const int doublings = std::min(plan_.near_tent, 2);
    seen = tent_mean(seen, doublings, workspace_);
    usual_weight_ = tent_mean(logs, doublings, workspace_);
    workspace_.each([&](std::size_t i) {
      const bool near = seen[i] > 0 && pilot_.variance[i] < kUnknown;
      usual_weight_[i] = near ? std::exp2(usual_weight_[i] / seen[i]) : 0;
    });
  }

  // The windows that reach into a hole see one side of it only, so the whole hole is left open.
  void widen_holes() {
    if (std::all_of(usual_weight_.begin(), usual_weight_.end(), [](float w) { return w > 0; }))
      return;
    Field open = workspace_.field();
    workspace_.each([&](std::size_t i) { open[i] = usual_weight_[i] > 0 ? 0 : 1; });
    open = tent_mean(open, plan_.near_tent, workspace_);
    workspace_.each([&](std::size_t i) {
      const bool is_open = open[i] > 0 && readings_.weight[i] <= kNoWeight;
      pilot_.variance[i] = is_open ? kUnknown : pilot_.variance[i];
    });
  }

  // It falls from 1 to 0 as the filter passes every frequency. Such detail is dense, and boxes and
  // facets would take more from it than from the noise.
  float sparseness(const Filtered& textured, std::size_t i) const {
    const float passed = simd::min(textured.variance[i] * usual_weight_[i] * plan_.inflation, 1.0F);
    return simd::clamp(1 - 3 * (passed - plan_.dense_from), 0.0F, 1.0F);
  }

  Filtered restore_texture(Field& reading, Field& noise) const {
    const Field& weight = readings_.weight;
    const Field& f = pilot_.mean;
    Field texture = workspace_.field();
    Field seen = workspace_.field();
    workspace_.each([&](std::size_t i) {
      const float gap = readings_.value[i] - f[i];
      seen[i] = weight[i] > kNoWeight ? 1 : 0;
      texture[i] = seen[i] * simd::min(weight[i] * (gap * gap + pilot_.variance[i]), 25.0F);
    });
    texture = tent_mean(texture, plan_.near_tent, workspace_);
    seen = tent_mean(seen, plan_.near_tent, workspace_);
    // The filter takes all cells of a patch for equally noisy, so the pilot replaces as much
    // of a reading as makes it so.
    reading = workspace_.field();
    noise = workspace_.field();
    workspace_.each([&](std::size_t i) {
      const float usual = simd::max(usual_weight_[i], kNoWeight);
      const float excess = texture[i] / (seen[i] + 0.01F) - plan_.texture_floor;
      texture[i] = usual > kNoWeight ? plan_.texture * simd::max(excess, 0.0F) / usual : 0;
      const float share = simd::min(1.5F * weight[i] / usual, 1.0F);
      reading[i] = f[i] + share * (readings_.value[i] - f[i]);
      noise[i] = usual > kNoWeight ? share * share / weight[i] + (1 - share) / usual : kOutside;
    });
    Filtered result = wiener_filter(reading, noise, f, texture, plan_.wiener, workspace_);
    workspace_.each([&](std::size_t i) {
      const float of_boxes = (1 - plan_.wiener_share) * sparseness(result, i);
      result.mean[i] += of_boxes * (f[i] - result.mean[i]);
    });
    return result;
  }

  // Each pass smooths the last over a wider and sparser window. The first, which sharpens the
  // edges, fits constants.
  Facets fit_planes() const {
    Facets facets{pilot_.mean, {}, workspace_.field()};
    Field tolerance = workspace_.field();
    for (const FacetPass& pass : plan_.facets) {
      const bool first = &pass == plan_.facets.data();
      workspace_.each([&](std::size_t i) {
        const bool near = usual_weight_[i] > 0;
        const float from_pilot = first ? plan_.facet_pilot_variance * pilot_.variance[i] : 0;
        tolerance[i] = near ? pass.tolerance / usual_weight_[i] + from_pilot : 1;
        facets.weight[i] = near ? (first ? 1 : facets.weight[i]) : 0;
      });
      if (plan_.slopes && !first) facets.slopes.resize(workspace_.shape().size());
      facets = smooth_facets(facets, tolerance, pass, workspace_);
    }
    return facets;
  }

  Field share_of_facets(const Filtered& textured, const Facets& faceted) const {
    Field share = observed_mean(readings_.weight, plan_.wide_tent, workspace_, [&](std::size_t i) {
      const float rough = readings_.value[i] - textured.mean[i];
      const float smooth = readings_.value[i] - faceted.value[i];
      // Where a window finds no other cells on its facet, the pilot comes through, and its pull
      // too.
      const float kept = pilot_.variance[i] / (1 + plan_.facet_relief * faceted.weight[i]);
      const float saved = rough * rough - smooth * smooth +
                          plan_.blend_cost * textured.variance[i] - plan_.facet_cost * kept;
      return simd::clamp(readings_.weight[i] * saved, -100.0F, 100.0F);
    });
    workspace_.each([&](std::size_t i) {
      const float odds = (plan_.facet_odds + plan_.blend_fit * share[i]) * kBitsPerNat;
      const float lesser = rough_exp2(-std::abs(odds));
      share[i] = sparseness(textured, i) * (odds > 0 ? 1 : lesser) / (1 + lesser);
    });
    return share;
  }

  void blend(const Filtered& textured, const Facets& faceted, const Field& shares) {
    pilot_.variance = variance_of(
        {readings_, usual_weight_, pilot_.variance, textured, faceted.value, shares, scarcity_},
        plan_, workspace_);
    workspace_.each([&](std::size_t i) {
      pilot_.mean[i] = textured.mean[i] + shares[i] * (faceted.value[i] - textured.mean[i]);
      pilot_.doublings[i] += shares[i] * plan_.facet_doublings;
    });
  }

  // About how far the blend follows a cell's own reading, over that reading's weight
  Field pull_of_blend(const Filtered& textured, const Facets& faceted, const Field& shares) const {
    Field pull = workspace_.field();
    workspace_.each([&](std::size_t i) {
      const float kept = pilot_.variance[i] / (1 + plan_.facet_relief * faceted.weight[i]);
      const float of_boxes = (1 - plan_.wiener_share) * sparseness(textured, i);
      const float rough = (1 - of_boxes) * textured.variance[i] + of_boxes * pilot_.variance[i];
      pull[i] = rough + shares[i] * (kept - rough);
    });
    return pull;
  }

  // Boxes and facets cut smooth shading into terraces, and a linear filter does not. Stein's
  // estimate of the risks weighs it against the blend.
  void blend_shading(const Field& pull, Field& textured) {
    const Field& weight = readings_.weight;
    const Field& y = readings_.value;
    const Field shading = twiced_mean(y, weight, plan_.near_tent, workspace_);
    // A tent of two boxes of n cells has the height 1 / n, and twice over (2 n² + 1) / (3 n³).
    const auto n = static_cast<float>(two_to(plan_.near_tent));
    const float height = 2 / (n * n) - std::pow((2 * n * n + 1) / (3 * n * n * n), 2.0F);
    const float own_pull = height * (plan_.spectrum ? plan_.wiener.colour[0] : 1);
    const float penalty = 2 * own_pull + static_cast<float>(tuning::kShadingMargin);
    const Field saved = observed_mean(weight, plan_.wide_tent, workspace_, [&](std::size_t i) {
      const float rough = y[i] - pilot_.mean[i];
      const float smooth = y[i] - shading[i];
      const float gain = weight[i] * (rough * rough - smooth * smooth + 2 * pull[i]);
      return simd::clamp(gain - penalty, -100.0F, 100.0F);
    });
    const float per_saved = static_cast<float>(tuning::kShadingGain) / plan_.inflation;
    workspace_.each([&](std::size_t i) {
      const float share = usual_weight_[i] > 0 ? simd::clamp(per_saved * saved[i], 0.0F, 1.0F) : 0;
      pilot_.mean[i] += share * (shading[i] - pilot_.mean[i]);
      textured[i] *= 1 - share;
    });
  }

  BlockReadings readings_;
  BoxAverage pilot_;
  Field scarcity_;
  const StagePlan& plan_;
  Workspace& workspace_;
  Field usual_weight_;
};

// A frontier lies where the readings end, even if they are not spread below it as the law says. So
// their mean may move the pilot only by as much as texture could explain.
void centre_on_pilot(BlockReadings& readings, const Field& f, const StagePlan& plan,
                     Workspace& workspace) {
  const Field gap = mean_among_observed(readings.weight, plan.wide_tent, workspace,
                                        [&](std::size_t i) { return readings.value[i] - f[i]; });
  workspace.each([&](std::size_t i) {
    const float sds = std::abs(gap[i]) * std::sqrt(readings.weight[i]);
    readings.value[i] -= gap[i] * simd::clamp((sds - 0.4F) / 0.3F, 0.0F, 1.0F);
  });
}

LOCBAYES_VECTORISED void stabilise(BoxStatistic summary, const float* f, const float* slope,
                                   BlockReadings& readings, BoxAverage& pilot, std::size_t first,
                                   std::size_t count) {
  float* value = &readings.value[first];
  float* variance = &pilot.variance[first];
  const float* weight = &readings.weight[first];
  const float* u = &pilot.mean[first];
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const float gap = residual(summary, value[i], weight[i], f[i]);
    value[i] = u[i] + (weight[i] > kNoWeight ? slope[i] * gap : 0);
    variance[i] =
        variance[i] < kUnknown ? simd::min(variance[i] * slope[i] * slope[i], 1e12F) : kUnknown;
  }
}

void refine_nonlocally(std::vector<BlendedLayer>& layers, const std::vector<StagePlan>& plans,
                       Workspace& workspace) {
  const auto residual = static_cast<float>(tuning::kGuideResidual);
  Field wanted(layers[0].textured.size(), 0);
  std::vector<Field> guides(layers.size());
  std::vector<NonlocalLayer> views;
  for (std::size_t k = 0; k < layers.size(); ++k) {
    const BlendedLayer& layer = layers[k];
    guides[k] = workspace.field();
    workspace.each([&](std::size_t i) {
      guides[k][i] = layer.fit.mean[i] + residual * (layer.reading[i] - layer.fit.mean[i]);
      wanted[i] = simd::max(wanted[i], layer.textured[i]);
    });
    views.push_back({&layer.reading, &guides[k]});
  }
  // Along a lone sharp edge, the boxes do better than any group.
  const Field around = mean_among_observed(Field(wanted.size(), 1), plans[0].wide_tent, workspace,
                                           [&](std::size_t i) { return wanted[i]; });
  const auto least = static_cast<float>(tuning::kLeastTextured);
  workspace.each([&](std::size_t i) {
    wanted[i] = simd::clamp(simd::min(2 * wanted[i] - 0.05F, around[i] / least - 1), 0.0F, 1.0F);
  });
  const std::vector<Field> changes =
      nonlocal_changes(views, layers[0].noise, wanted, nonlocal_model(plans), workspace);
  for (std::size_t k = 0; k < layers.size(); ++k) {
    Field& mean = layers[k].fit.mean;
    const float share = plans[k].nonlocal_share;
    workspace.each([&](std::size_t i) {
      mean[i] +=
          changes[k][i] != 0 ? share * wanted[i] * (guides[k][i] + changes[k][i] - mean[i]) : 0;
    });
  }
}

}  // namespace

SteadyBlock to_steady_scale(BlockReadings readings, const NoiseModel& noise, const StagePlan& plan,
                            Workspace& workspace) {
  if (plan.inflation != 1) {
    Field& weight = readings.weight;
    workspace.each(
        [&](std::size_t i) { weight[i] = simd::max(weight[i] / plan.inflation, kNoWeight); });
  }
  BoxAverage pilot = fit_pilot(readings, noise, plan, workspace);
  Field scarcity;
  if (const float event = noise.variance.event; event > 0) {
    scarcity = workspace.field();
    workspace.each(
        [&](std::size_t i) { scarcity[i] = event * event / noise.variance(pilot.mean[i]); });
  }
  const Stabiliser stabiliser(noise.variance);
  workspace.for_cells([&](std::size_t first, std::size_t last) {
    const Field f(&pilot.mean[first], pilot.mean.data() + last);
    Field slope(f.size());
    stabiliser.forward(&pilot.mean[first], slope.data(), f.size());
    stabilise(noise.summary, f.data(), slope.data(), readings, pilot, first, f.size());
  });
  if (noise.summary == BoxStatistic::kFloor || noise.summary == BoxStatistic::kCeiling)
    centre_on_pilot(readings, pilot.mean, plan, workspace);
  return {std::move(readings), std::move(pilot), std::move(scarcity)};
}

std::vector<BoxAverage> fit_steady(std::vector<SteadyBlock> blocks,
                                   const std::vector<StagePlan>& plans, Workspace& workspace) {
  std::vector<BlendedLayer> layers;
  layers.reserve(blocks.size());
  for (std::size_t k = 0; k < blocks.size(); ++k)
    layers.push_back(Stages(std::move(blocks[k]), plans[k], workspace).run());
  if (plans[0].nonlocal_share > 0) refine_nonlocally(layers, plans, workspace);
  std::vector<BoxAverage> fits;
  fits.reserve(layers.size());
  for (BlendedLayer& layer : layers) fits.push_back(std::move(layer.fit));
  return fits;
}

void from_steady_scale(const BlockReadings& readings, const NoiseModel& noise,
                       const StagePlan& plan, BoxAverage& fit, Workspace& workspace) {
  // On the steady scale, a reading far above the pilot stands higher than it should.
  const bool overshoots = noise.summary == BoxStatistic::kMean && !noise.variance.is_flat();
  const float top =
      overshoots ? *std::max_element(readings.value.begin(), readings.value.end()) : kOutside;
  const Stabiliser stabiliser(noise.variance);
  workspace.for_cells([&](std::size_t first, std::size_t last) {
    Field slope(last - first);
    stabiliser.backward(&fit.mean[first], slope.data(), slope.size());
    for (std::size_t i = first; i < last; ++i) {
      fit.mean[i] = std::min(fit.mean[i], top);
      if (fit.variance[i] < kUnknown) fit.variance[i] *= slope[i - first] * slope[i - first];
    }
  });
  if (plan.total_tent > 0) keep_totals(readings, noise.variance, plan.total_tent, fit, workspace);
}

BoxAverage fit_block(const BlockReadings& readings, const NoiseModel& noise, const StagePlan& plan,
                     Workspace& workspace) {
  std::vector<SteadyBlock> blocks;
  blocks.push_back(to_steady_scale(readings, noise, plan, workspace));
  BoxAverage fit = std::move(fit_steady(std::move(blocks), {plan}, workspace)[0]);
  from_steady_scale(readings, noise, plan, fit, workspace);
  return fit;
}

}  // namespace locbayes::grid
