#include "methods/grid/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace locbayes::grid {
namespace {

// The most doublings that an axis has room for
int fitting(int doublings, Offset extent) {
  while (doublings > 0 && two_to(doublings - 1) >= extent) --doublings;
  return doublings;
}

// Past three axes, windows are wide along two of them only.
bool is_wide(std::size_t axis, const Shape& shape) {
  const auto [first, second] = plane_of(shape);
  return shape.size() <= 3 || axis == first || axis == second;
}

// Upright boxes, and boxes that lean so as to lie along oblique edges: by 45°, and if `thorough`
// by 27° and 63° too
std::vector<Lattice> lattices_for(const Shape& shape, bool thorough) {
  const std::size_t axes = shape.size();
  Lattice upright;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    Shape direction(axes, 0);
    direction[axis] = 1;
    const int doublings = axes == 2 ? 4 : (is_wide(axis, shape) ? 2 : 1);
    upright.push_back({direction, fitting(doublings, shape[axis])});
  }
  std::vector<Lattice> lattices{upright};
  for (std::size_t axis = 0; axis < axes && axes <= 3; ++axis) {
    const std::size_t other = (axis + 1) % axes;
    if (std::min(shape[axis], shape[other]) < 8) continue;
    for (const Offset lean : {-1, 1}) {
      Lattice leaning = upright;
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

// What differs between the laws. The numbers minimise the mean log error on photographs and drawn
// scenes other than the benchmark's.
struct Tuning {
  float price, price_per_doubling, temperature;
  float lattice_fit, lattice_cost, lattice_doubt;
  float trust, texture, texture_floor, wiener_share;
  float tolerance_1, tolerance_2, tolerance_3, facet_doubt, bend, power_1, power_2;
  float facet_odds, blend_fit, blend_cost;
  Doubts doubts;
};

// The lines follow those of the struct.
// clang-format off
constexpr Tuning kSteady{
    2.7F, 0.1F, 1.3F,
    150, 2, 2.7F,
    0.96F, 8.5F, 1.3F, 0.68F,
    0.17F, 0.081F, 0.018F, 0.19F, 0.12F, 23, 1.4F,
    1.2F, 56, 3.4F,
    {0.29F, 0.4F, 0.44F, 3.6e-4F, 0.105F, 0.1F, 0, 0, 0, 0}};
constexpr Tuning kVarying{
    3, -0.044F, 1.1F,
    130, 2, 5.5F,
    1.4F, 4.1F, 1.6F, 0.63F,
    0.018F, 0.03F, 0.003F, 0.22F, 0.12F, 42, 1.4F,
    0.95F, 61, 2.3F,
    {0.23F, 0.27F, 0.29F, 2.2e-4F, 0.0125F, 0.04F, 0.13F, 0.2F, 200, 0.064F}};
constexpr Tuning kBand{
    3.2F, 0.06F, 1.3F,
    24, 2, 4.2F,
    0.54F, 10, 1.5F, 0.19F,
    0.54F, 0.075F, 0.00032F, 0.38F, 1, 15, 2.8F,
    -1.2F, 68, 3,
    {0.3F, 0.09F, 0.08F, 2.7e-5F, 0, 0, 0.016F, 0.15F, 32, 0}};
constexpr Tuning kFloor{
    3.4F, -0.0098F, 1.3F,
    40, 3.4F, 4,
    0.21F, 7, 2.9F, 0.81F,
    1.2F, 0.024F, 0.00012F, 0.47F, 1, 35, 1.9F,
    4.4F, 34, 2.1F,
    {1, 0.8F, 0.6F, 2.5e-3F, 0, 0, 0.4F, 0.03F, 0, 0}};
constexpr Tuning kCeiling{
    3.4F, 0.055F, 0.93F,
    40, 3.4F, 4,
    0.78F, 7, 1.4F, 0.23F,
    0.12F, 0.0002F, 8.3e-05F, 0.095F, 1, 35, 1.9F,
    1.1F, 70, 1.8F,
    {0.26F, 0.12F, 0.21F, 2e-5F, 0.03F, 0, 0.11F, 0.2F, 190, 0}};
// clang-format on

const Tuning& tuning_for(const NoiseModel& noise) {
  if (noise.summary == Summary::kBand) return kBand;
  if (noise.summary == Summary::kFloor) return kFloor;
  if (noise.summary == Summary::kCeiling) return kCeiling;
  return noise.variance.is_flat() ? kSteady : kVarying;
}

// In a volume every window holds more cells, so the pilot is surer and the facets more exact.
Tuning for_volumes(Tuning tuning, Summary summary) {
  tuning.power_1 = 6;
  tuning.tolerance_2 *= 0.15F;
  tuning.tolerance_3 *= 0.15F;
  tuning.doubts.least *= summary == Summary::kCeiling ? 6 : (summary == Summary::kBand ? 0.5F : 2);
  for (float* factor : {&tuning.doubts.texture, &tuning.doubts.bend, &tuning.doubts.scarcity})
    *factor *= summary == Summary::kBand ? 0.04F : 0.2F;
  if (summary != Summary::kMean) return tuning;
  tuning.temperature *= 0.6F;
  tuning.lattice_fit *= 0.3F;
  tuning.trust *= 0.35F;
  tuning.wiener_share = 0.9F;

  return tuning;
}

}  // namespace

Plan plan_for(const Shape& shape, const NoiseModel& noise, const Tilings& method) {
  const std::size_t axes = shape.size();
  const auto by_axes = [&](auto two, auto three, auto more) {
    return axes == 2 ? two : (axes == 3 ? three : more);
  };
  const Tuning tuning =
      axes == 2 ? tuning_for(noise) : for_volumes(tuning_for(noise), noise.summary);
  Plan plan{};
  plan.boxes = {noise.summary,      noise.variance, tuning.price, tuning.price_per_doubling,
                tuning.temperature, 1.2F,           20,           noise.faintest};
  plan.lattices = lattices_for(shape, &tuning_for(noise) != &kSteady);
  plan.lattice_fit = tuning.lattice_fit;
  plan.lattice_cost = tuning.lattice_cost;
  plan.lattice_doubt = tuning.lattice_doubt;
  plan.ceiling_bias = 2.3F;
  plan.near_tent = by_axes(3, 2, 1);
  plan.wide_tent = by_axes(4, 3, 1);
  plan.far_tent = by_axes(5, 3, 1);
  plan.wiener = {{}, tuning.trust, 10};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    Offset side = by_axes(8, 4, is_wide(axis, shape) ? 4 : 2);
    while (side > shape[axis]) side /= 2;
    plan.wiener.sides.push_back(side);
  }

  plan.texture = tuning.texture;
  plan.texture_floor = tuning.texture_floor;
  plan.wiener_share = tuning.wiener_share;
  // Sharp edges pass every frequency too, and there boxes beat the filter under most laws.
  const bool gaussian = axes == 2 && &tuning_for(noise) == &kSteady && noise.df == 0;
  plan.dense_from =
      noise.is_faint || gaussian ? (noise.summary == Summary::kBand ? 0.2F : 0.5F) : 1;

  plan.slopes = method.max_degree > 0 && axes <= 3;
  const double radius = by_axes(3.2, 1.8, 1.5);
  plan.facets = {{by_axes(2.3, radius, radius), 1, tuning.tolerance_1, 0, 0, tuning.power_1},
                 {radius, by_axes(3, 2, 2), tuning.tolerance_2, 0, 1e-3F, tuning.power_2}};
  if (axes <= 3) {
    plan.facets.push_back({by_axes(2.3, radius, radius), by_axes(8, 4, 4), tuning.tolerance_3,
                           tuning.bend, 5e-3F, 1});
  }
  plan.facet_doubt = tuning.facet_doubt;
  plan.facet_doublings = 2;

  plan.facet_odds = tuning.facet_odds;
  plan.blend_fit = tuning.blend_fit;
  plan.blend_cost = tuning.blend_cost;
  // Under the bounded laws a posterior's variance says nothing of its pull on a reading.
  plan.facet_cost = noise.summary == Summary::kMean ? 2 : 0;
  plan.facet_relief = noise.variance.is_flat() ? 2e3F : 1e6F;
  plan.doubts = tuning.doubts;
  // Counts have their own allowance for faint texture, and other such noise needs one too.
  if (&tuning_for(noise) == &kVarying && noise.variance.event == 0) plan.doubts.ripple *= 4;
  return plan;
}

Offset block_margin(std::size_t axes) { return axes == 2 ? 48 : (axes == 3 ? 12 : 4); }

}  // namespace locbayes::grid
