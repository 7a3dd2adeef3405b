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

// Upright boxes, and boxes that lean by 45° so as to lie along diagonal edges
std::vector<Lattice> lattices_for(const Shape& shape, int leaning_doublings) {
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
      leaning[axis].doublings = std::min(leaning[axis].doublings, leaning_doublings);
      leaning[other].doublings = std::min(leaning[other].doublings, 3);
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
  float tolerance_1, tolerance_2, tolerance_3, facet_doubt, ridge, power_1, power_2;
  float facet_odds, blend_fit, blend_cost;
  float textured_boxes, textured_wiener, faceted_boxes;
};

// clang-format off
constexpr Tuning kSteady{3,0,1, 50,2,2, .9,10,1.16,.67, .39,.032,.02,.35,15,8,2, .3,70,3.2, .5,.7,.2};
constexpr Tuning kVarying{3,0,1, 50,2,2, 1.7,6,1.3,.6, .08,.02,.004,.15,30,15,2.5, .6,42,2.5, .5,.7,.2};
constexpr Tuning kBand{3.24,.06,1, 50,2,2, 1.1,10,1.5,.15, .4,.028,.001,.8,13,15,2.8, -1,37,3.2, .5,.7,.2};
constexpr Tuning kFloor{3.44,.1,.86, 50,2,2, 1.1,7,1.5,.3, .15,.01,.001,.3,30,8,2, .5,60,2, .5,.7,.2};
constexpr Tuning kCeiling{3.4, -0.042, 1.2, 53, 3.4, 9.2, 0.78, 7, 1.4, 0.29, 0.12, 0.00022, 8.3e-05, 0.8, 13, 46, 1.9, 1.1, 70, 1.8, 0.5, 0.7, 0.2};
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
  plan.boxes = {noise.summary,      noise.variance, tuning.price, tuning.price_per_doubling,
                tuning.temperature, 2.2F,           9.6F};
  plan.lattices = lattices_for(shape, &tuning_for(noise) == &kSteady ? 3 : 4);
  plan.lattice_fit = tuning.lattice_fit;
  plan.lattice_cost = tuning.lattice_cost;
  plan.lattice_doubt = tuning.lattice_doubt;
  plan.near_tent = by_axes(3, 2, 1);
  plan.wide_tent = by_axes(4, 2, 1);
  plan.student_widening = 2;
  plan.student_floor = 1.5F;

  plan.wiener = {{}, tuning.trust, 11};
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
  plan.facets = {{radius, 1, tuning.tolerance_1, 0, tuning.ridge, tuning.power_1},
                 {radius, by_axes(3, 2, 2), tuning.tolerance_2, 0.7F, 1e-3F, tuning.power_2}};
  if (axes <= 3)
    plan.facets.push_back(
        {by_axes(2.3, radius, radius), by_axes(8, 4, 4), tuning.tolerance_3, 0.5F, 5e-3F, 0});
  plan.facet_doubt = tuning.facet_doubt;
  plan.facet_doublings = 2;

  plan.facet_odds = tuning.facet_odds;
  plan.blend_fit = tuning.blend_fit;
  plan.blend_cost = tuning.blend_cost;
  plan.textured_boxes = tuning.textured_boxes;
  plan.textured_wiener = tuning.textured_wiener;
  plan.faceted_boxes = tuning.faceted_boxes;
  return plan;
}

Offset block_margin(std::size_t axes) { return axes == 2 ? 48 : (axes == 3 ? 12 : 4); }

}  // namespace locbayes::grid
