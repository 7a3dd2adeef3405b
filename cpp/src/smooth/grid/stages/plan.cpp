#include "smooth/grid/stages/plan.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/grid/tuning.hpp"

namespace locbayes::grid {
namespace {

// The most doublings that an axis has room for
int fitting(int doublings, Offset extent) {
  while (doublings > 0 && two_to(doublings - 1) >= extent) --doublings;
  return doublings;
}

// Past three axes, windows are wide along two of them only.
bool is_wide(std::size_t axis, const MultiIndex& shape) {
  const auto [first, second] = plane_of(shape);
  return shape.size() <= 3 || axis == first || axis == second;
}

// Upright boxes, and boxes that lean so as to lie along oblique edges: by 45°, and if `thorough`
// by 27° and 63° too
std::vector<BoxLattice> lattices_for(const MultiIndex& shape, bool thorough) {
  const std::size_t axes = shape.size();
  BoxLattice upright;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    MultiIndex direction(axes, 0);
    direction[axis] = 1;
    const int doublings = axes == 2 ? 4 : (is_wide(axis, shape) ? 2 : 1);
    upright.push_back({direction, fitting(doublings, shape[axis])});
  }
  std::vector<BoxLattice> lattices{upright};
  for (std::size_t axis = 0; axis < axes && axes <= 3; ++axis) {
    const std::size_t other = (axis + 1) % axes;
    if (std::min(shape[axis], shape[other]) < 8) continue;
    for (const Offset lean : {-1, 1}) {
      BoxLattice leaning = upright;
      leaning[axis].direction[other] = lean;
      leaning[axis].doublings = std::min(leaning[axis].doublings, thorough ? 4 : 3);
      leaning[other].doublings = std::min(leaning[other].doublings, 3);
      lattices.push_back(leaning);
      if (!thorough || axes > 2) continue;
      leaning[other].direction[axis] = 2 * lean;
      leaning[other].direction[other] = 1;
      leaning[other].doublings = 3;
      leaning[axis] = {upright[axis].direction, 3};
      lattices.push_back(leaning);
    }
  }
  return lattices;
}

// Picks a constant by the kind of noise, or by the number of axes. The constants minimise the mean
// log error on photographs and drawn scenes other than the benchmark's.
class ConstantPicker {
 public:
  ConstantPicker(const NoiseModel& noise, std::size_t axes) : noise_(noise), axes_(axes) {}

  /// The first two are for readings with a mean, whose sd is steady or follows f.
  float by_law(double steady, double varying, double band, double floor, double ceiling) const {
    if (noise_.summary == BoxStatistic::kBand) return static_cast<float>(band);
    if (noise_.summary == BoxStatistic::kFloor) return static_cast<float>(floor);
    if (noise_.summary == BoxStatistic::kCeiling) return static_cast<float>(ceiling);
    return static_cast<float>(noise_.variance.is_flat() ? steady : varying);
  }

  template <class Value>
  Value by_axes(Value two, Value three, Value more) const {
    return axes_ == 2 ? two : (axes_ == 3 ? three : more);
  }

 private:
  const NoiseModel& noise_;
  std::size_t axes_;
};

bool is_steady(const NoiseModel& noise) {
  return noise.summary == BoxStatistic::kMean && noise.variance.is_flat();
}

void plan_pilot(const MultiIndex& shape, const NoiseModel& noise, const ConstantPicker& pick,
                StagePlan& plan) {
  plan.boxes.summary = noise.summary;
  plan.boxes.variance = noise.variance;
  plan.boxes.faintest = noise.faintest;
  plan.boxes.penalty = pick.by_law(2.7, 3, 3.2, 3.4, 3.4);
  plan.boxes.penalty_per_doubling = pick.by_law(0.1, -0.044, 0.06, -0.0098, 0.055);
  plan.boxes.temperature = pick.by_law(1.3, 1.1, 1.3, 1.3, 0.93);
  plan.boxes.slack = 1.2F;
  plan.boxes.sharpness = 20;
  plan.lattices = lattices_for(shape, !is_steady(noise));
  plan.lattice_fit = pick.by_law(150, 130, 24, 40, 40);
  plan.lattice_cost = pick.by_law(2, 2, 2, 3.4, 3.4);
  plan.lattice_log_variance = pick.by_law(2.7, 5.5, 4.2, 4, 4);
  plan.ceiling_bias = 2.3F;
}

void plan_texture(const MultiIndex& shape, const NoiseModel& noise, const ConstantPicker& pick,
                  StagePlan& plan) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Offset side = pick.by_axes(8, 4, is_wide(axis, shape) ? 4 : 2);
    while (side > shape[axis]) side /= 2;
    plan.wiener.sides.push_back(side);
  }
  plan.wiener.trust = pick.by_law(0.96, 1.4, 0.54, 0.21, 0.78);
  plan.wiener.threshold = 10;
  plan.texture = pick.by_law(8.5, 4.1, 10, 7, 7);
  plan.texture_floor = pick.by_law(1.3, 1.6, 1.5, 2.9, 1.4);
  plan.wiener_share = pick.by_law(0.68, 0.63, 0.19, 0.81, 0.23);
  // Sharp edges pass every frequency too, and there boxes beat the filter under most laws.
  const bool gaussian = shape.size() == 2 && is_steady(noise) && noise.df == 0;
  plan.dense_from = noise.is_faint || gaussian ? pick.by_law(0.5, 0.5, 0.2, 0.5, 0.5) : 1;
}

void plan_facets(const ConstantPicker& pick, StagePlan& plan) {
  FacetPass near, middle, far;
  near.radius = far.radius = pick.by_axes(2.3, 1.8, 1.5);
  near.tolerance = pick.by_law(0.17, 0.018, 0.54, 1.2, 0.12);
  near.power = pick.by_law(23, 42, 15, 35, 35);
  middle.radius = pick.by_axes(3.2, 1.8, 1.5);
  middle.spacing = pick.by_axes(3, 2, 2);
  middle.tolerance = pick.by_law(0.081, 0.03, 0.075, 0.024, 2e-4);
  middle.ridge = 1e-3F;
  middle.power = pick.by_law(1.4, 1.4, 2.8, 1.9, 1.9);
  far.spacing = pick.by_axes(8, 4, 4);
  far.tolerance = pick.by_law(0.018, 0.003, 3.2e-4, 1.2e-4, 8.3e-5);
  far.slope_penalty = pick.by_law(0.12, 0.12, 1, 1, 1);
  far.ridge = 5e-3F;
  plan.facets = {near, middle, far};
  plan.facet_pilot_variance = pick.by_law(0.19, 0.22, 0.38, 0.47, 0.095);
  plan.facet_doublings = 2;
}

void plan_blend(const ConstantPicker& pick, StagePlan& plan) {
  plan.facet_odds = pick.by_law(1.2, 0.95, -1.2, 4.4, 1.1);
  plan.blend_fit = pick.by_law(56, 61, 68, 34, 70);
  plan.blend_cost = pick.by_law(3.4, 2.3, 3, 2.1, 1.8);
  // Under the bounded laws a posterior's variance says nothing of its pull on a reading.
  plan.facet_cost = pick.by_law(2, 2, 0, 0, 0);
  plan.facet_relief = pick.by_law(2e3, 1e6, 0, 0, 0);
}

void plan_variance(const NoiseModel& noise, const ConstantPicker& pick, VarianceFactors& factors) {
  factors.boxes = pick.by_law(0.29, 0.23, 0.3, 1, 0.26);
  factors.wiener = pick.by_law(0.4, 0.27, 0.09, 0.8, 0.12);
  factors.disagreement = pick.by_law(0.44, 0.29, 0.08, 0.6, 0.21);
  factors.least = pick.by_law(3.6e-4, 2.2e-4, 2.7e-5, 2.5e-3, 2e-5);
  // Counts have their own allowance for faint texture, in `scarcity`.
  factors.ripple = pick.by_law(pick.by_axes(0.135, 0.105, 0.105),
                               noise.variance.event > 0 ? 0.0125 : 0.05, 0, 0, 0.03);
  factors.grain = pick.by_law(0.1, 0.04, 0, 0, 0);
  factors.texture = pick.by_law(0, 0.13, 0.016, 0.4, 0.11);
  factors.texture_from = pick.by_law(0, 0.2, 0.15, 0.03, 0.2);
  factors.curvature = pick.by_law(0, 200, 32, 0, 190);
  factors.scarcity = pick.by_law(0, 0.064, 0, 0, 0);
}

// In a volume every window holds more cells, so the pilot is surer and the facets more exact.
void adapt_to_volumes(const ConstantPicker& pick, StagePlan& plan) {
  plan.facets[0].power = 6;
  plan.facets[1].tolerance *= 0.15F;
  plan.facets[2].tolerance *= 0.15F;
  plan.variance.least *= pick.by_law(2, 2, 0.5, 2, 6);
  for (float* factor : {&plan.variance.texture, &plan.variance.curvature, &plan.variance.scarcity})
    *factor *= pick.by_law(0.2, 0.2, 0.04, 0.2, 0.2);
  if (plan.boxes.summary != BoxStatistic::kMean) return;
  plan.boxes.temperature *= 0.6F;
  plan.lattice_fit *= 0.3F;
  plan.wiener.trust *= 0.35F;
  plan.wiener_share = 0.9F;
}

// Correlated noise hides coarse detail and spares fine detail. Only the filter and the groups
// of patches know that.
void adapt_to_correlation(const Spectrum& spectrum, StagePlan& plan) {
  plan.wiener.colour = spectrum.on_patch(plan.wiener.sides);
  // How many cells have about the same noise
  const float alike = std::max(plan.wiener.colour[0], 1.0F);
  plan.inflation = std::pow(alike, 0.7F);
  for (float& power : plan.wiener.colour) power /= plan.inflation;
  const float milder = std::pow(alike, -0.3F);
  plan.lattice_cost /= milder;
  plan.wiener.trust /= std::sqrt(alike);
  plan.texture_floor /= plan.inflation;
  plan.wiener_share = 1 - (1 - plan.wiener_share) * milder;
  if (plan.nonlocal_share > 0) plan.nonlocal_share = 1 - (1 - plan.nonlocal_share) / alike;
  plan.facets[0].tolerance *= milder * milder;
  plan.facets[1].tolerance *= milder * milder;
  plan.facet_odds += 2 * std::log(milder);
  plan.variance.boxes *= milder;
  plan.variance.ripple *= milder * milder;
}

}  // namespace

StagePlan plan_for(const MultiIndex& shape, const NoiseModel& noise, const Tilings& method) {
  const ConstantPicker pick(noise, shape.size());
  StagePlan plan{};
  plan.near_tent = pick.by_axes(3, 2, 1);
  plan.wide_tent = pick.by_axes(4, 3, 1);
  plan.far_tent = pick.by_axes(5, 3, 1);
  plan.slopes = method.max_degree > 0 && shape.size() <= 3;
  plan_pilot(shape, noise, pick, plan);
  plan_texture(shape, noise, pick, plan);
  plan_facets(pick, plan);
  plan_blend(pick, plan);
  plan_variance(noise, pick, plan.variance);
  const bool has_groups =
      shape.size() == 2 && noise.summary == BoxStatistic::kMean && !noise.general;
  plan.nonlocal_share = has_groups ? static_cast<float>(tuning::kNonlocalShare) : 0;
  if (shape.size() > 2) adapt_to_volumes(pick, plan);
  if (noise.spectrum) adapt_to_correlation(*noise.spectrum, plan);
  plan.variance.least += noise.hidden;
  if (shape.size() > 3) plan.facets.pop_back();
  plan.shading = has_groups && plan.slopes;
  // Under steady noise a volume's narrow tents would add more error than they mend.
  const bool loses = shape.size() == 2 || !is_steady(noise);
  plan.total_tent = noise.is_mean() && loses ? pick.by_axes(5, 4, 2) : 0;
  plan.spectrum = noise.spectrum;
  return plan;
}

NonlocalModel nonlocal_model(const std::vector<StagePlan>& plans) {
  NonlocalModel model;
  // The patches are round, and their values fill two or three cache lines.
  model.cells = round_patch(plans.size() == 1 ? 32 : 48 / static_cast<Offset>(plans.size()));
  for (const StagePlan& plan : plans) {
    std::vector<float>& layer = model.correlations.emplace_back();
    const Spectrum* spectrum = plan.spectrum ? &*plan.spectrum : nullptr;
    for (const auto& a : model.cells) {
      for (const auto& b : model.cells) {
        const double correlation = spectrum != nullptr ? spectrum->between(a, b) : (a == b ? 1 : 0);
        layer.push_back(static_cast<float>(correlation / plans[0].inflation));
      }
    }
  }
  const std::size_t values = plans.size() * model.cells.size();
  model.group_size =
      std::clamp<Offset>(std::lround(tuning::kGroupSize * values), 2, kMostGroupPatches);
  model.trust = static_cast<float>(tuning::kGroupTrust);
  model.distance_penalty = static_cast<float>(tuning::kDistancePenalty);
  // Closer groups gain about 0.01 dB for twice the work.
  model.spacing = plans.size() == 1 ? 2.3 : 3;
  return model;
}

Offset block_margin(std::size_t axes) { return axes == 2 ? 48 : (axes == 3 ? 12 : 4); }

}  // namespace locbayes::grid
