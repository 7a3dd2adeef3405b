#include "methods/grid/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "methods/grid/patches.hpp"

namespace locbayes::grid {
namespace {

// The most doublings that an axis has room for
int fitting(int doublings, Offset extent) {
  while (doublings > 0 && (Offset{1} << (doublings - 1)) >= extent) --doublings;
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

// clang-format off
constexpr Tuning kSteady{2.7, 0.1, 1.3, 1.5e+02, 2, 2.7, 0.96, 8.5, 1.3, 0.68, 0.17, 0.081, 0.018, 0.19, 0.12, 23, 1.4, 1.2, 56, 3.2, 0.21, 5, 2.3, 0.0055, 0.16, 0.0001, 3.6};
constexpr Tuning kVarying{3, -0.044, 1.1, 1.3e+02, 2, 5.5, 1.4, 4.1, 1.6, 0.63, 0.018, 0.03, 0.003, 0.22, 0.12, 42, 1.4, 0.95, 61, 2.3, 0.21, 6.1, 2.2, 0.0026, 0.044, 4.8e-05, 0.41};
constexpr Tuning kBand{3.2, 0.06, 1.3, 24, 2, 4.2, 0.54, 10, 1.5, 0.19, 0.54, 0.075, 0.00032, 0.38, 1, 15, 2.8, -1.2, 68, 3, 0.94, 0.6, 0.11, 0.0012, 0.021, 1.6e-05, 0.24};
constexpr Tuning kFloor{3.4, -0.0098, 1.3, 40, 3.4, 4, 0.21, 7, 2.9, 0.81, 1.2, 0.024, 0.00012, 0.47, 1, 35, 1.9, 4.4, 34, 2.1, 1.5, 3.4, 0.37, 0.0013, 7.5, 7.1e-06, 0.14};
constexpr Tuning kCeiling{3.4, 0.055, 0.93, 40, 3.4, 4, 0.78, 7, 1.4, 0.23, 0.12, 0.0002, 8.3e-05, 0.095, 1, 35, 1.9, 1.1, 70, 1.8, 0.32, 15, 0.19, 0.0024, 0.057, 2.5e-05, 0.39};
// clang-format on

const Tuning& tuning_for(const NoiseModel& noise) {
  if (noise.summary == Summary::kBand) return kBand;
  if (noise.summary == Summary::kFloor) return kFloor;
  if (noise.summary == Summary::kCeiling) return kCeiling;
  return noise.variance.is_flat() ? kSteady : kVarying;
}

}  // namespace

Plan plan_for(const Shape& shape, const NoiseModel& noise, const Tilings& method) {
  const std::size_t axes = shape.size();
  const auto by_axes = [&](auto two, auto three, auto more) {
    return axes == 2 ? two : (axes == 3 ? three : more);
  };
  const Tuning& tuning = tuning_for(noise);
  Plan plan{};
  plan.boxes = {noise.summary,
                noise.variance,
                tuning.price,
                tuning.price_per_doubling,
                tuning.temperature,
                1.2F,
                20};
  plan.lattices = lattices_for(shape, &tuning_for(noise) != &kSteady);
  plan.lattice_fit = tuning.lattice_fit;
  plan.lattice_cost = tuning.lattice_cost;
  plan.lattice_doubt = tuning.lattice_doubt;
  plan.ceiling_bias = 2.3F;
  plan.near_tent = by_axes(3, 2, 1);
  plan.wide_tent = by_axes(4, 2, 1);
  plan.student_widening = 2;
  plan.student_floor = 1.5F;

  plan.wiener = {{}, tuning.trust, 10};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    Offset side = by_axes(8, 4, is_wide(axis, shape) ? 4 : 2);
    while (side > shape[axis]) side /= 2;
    plan.wiener.sides.push_back(side);
  }
  plan.texture = tuning.texture;
  plan.texture_floor = tuning.texture_floor;
  plan.wiener_share = tuning.wiener_share;

  plan.slopes = method.max_degree > 0 && axes <= 3;
  const double radius = by_axes(3.2, 1.8, 1.5);
  plan.facets = {{by_axes(2.3, radius, radius), 1, tuning.tolerance_1, 0, 0, tuning.power_1},
                 {radius, by_axes(3, 2, 2), tuning.tolerance_2, 0, 1e-3F, tuning.power_2}};
  if (axes <= 3)
    plan.facets.push_back({by_axes(2.3, radius, radius), by_axes(8, 4, 4), tuning.tolerance_3,
                           tuning.bend, 5e-3F, 0});
  plan.facet_doubt = tuning.facet_doubt;
  plan.facet_doublings = 2;

  plan.facet_odds = tuning.facet_odds;
  plan.blend_fit = tuning.blend_fit;
  plan.blend_cost = tuning.blend_cost;
  plan.doubts = tuning.doubts;
  return plan;
}

Offset block_margin(std::size_t axes) { return axes == 2 ? 48 : (axes == 3 ? 12 : 4); }

}  // namespace locbayes::grid
