#include "smooth/scattered/effect_search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "smooth/scattered/small_system.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

// Two rows for each axis: its coordinate and a parabola, centred and orthogonal
Matrix contrasts(const PointSet& locations, const double* weight) {
  const std::size_t length = padded(locations.count);
  Matrix rows(2 * static_cast<std::size_t>(locations.axes), length);
  Matrix powers(3, length);
  std::fill_n(powers[0], length, 1.0);
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(locations.axes); ++axis) {
    std::copy_n(locations.at[axis], length, powers[1]);
    multiply(powers[1], powers[1], length, powers[2]);
    SmallSystem system;
    system.add(powers, 3, weight, length);
    system.factor(3, 3);
    for (int degree = 1; degree <= 2; ++degree) {
      TermValues unit{};
      unit[degree] = system[0][0];
      combine(system.unwind(unit, 3).data(), powers, 3, length, rows[2 * axis + degree - 1]);
    }
  }
  return rows;
}

bool is_among(const std::vector<CosineEffect>& effects, const std::vector<int>& axes) {
  return std::any_of(effects.begin(), effects.end(),
                     [&](const CosineEffect& effect) { return effect.axes == axes; });
}

// No axis, each axis, and each pair. Of many axes, only the pairs that are in use.
std::vector<std::vector<int>> stems(const std::vector<CosineEffect>& effects, int axes) {
  constexpr int kFewAxes = 8;
  std::vector<std::vector<int>> result{{}};
  for (int a = 0; a < axes; ++a) {
    result.push_back({a});
    for (int b = a + 1; b < axes; ++b) {
      if (axes <= kFewAxes || is_among(effects, {a, b})) result.push_back({a, b});
    }
  }
  return result;
}

}  // namespace

// A candidate is a stem times one more axis. Its score is the χ² of the products of contrasts along
// its axes, each against its own empirical variance.
std::vector<CosineEffect> find_effects(const std::vector<CosineEffect>& effects,
                                       const PointSet& locations, const double* weight,
                                       const double* residual) {
  constexpr std::size_t kMostNew = 12;
  const std::size_t length = padded(locations.count);
  const int sides = 2 * locations.axes;
  const Matrix along = contrasts(locations, weight);
  Matrix squares(sides, length);
  for (int k = 0; k < sides; ++k) multiply(along[k], along[k], length, squares[k]);
  Matrix pull(2, length);
  multiply(weight, residual, length, pull[0]);
  multiply(pull[0], pull[0], length, pull[1]);
  const double variance = dot(pull[0], residual, length) / std::reduce(weight, weight + length);

  std::vector<std::pair<double, std::vector<int>>> found;
  Matrix products(4, length);
  for (const std::vector<int>& stem : stems(effects, locations.axes)) {
    checkpoint();
    const int count = 1 << stem.size();
    for (int k = 0; k < count; ++k) {
      std::fill_n(products[k], length, 1.0);
      for (std::size_t j = 0; j < stem.size(); ++j) {
        multiply(products[k], along[2 * stem[j] + (static_cast<unsigned>(k) >> j) % 2], length,
                 products[k]);
      }
    }
    Matrix sums(count, sides);
    Matrix variances(count, sides);
    add_products(products, count, along, sides, pull[0], length, sums);
    for (int k = 0; k < count; ++k) multiply(products[k], products[k], length, products[k]);
    add_products(products, count, squares, sides, pull[1], length, variances);
    for (int axis = 0; axis < locations.axes; ++axis) {
      if (std::count(stem.begin(), stem.end(), axis) > 0) continue;
      double excess = 0;
      for (int k = 0; k < count; ++k) {
        for (const int side : {2 * axis, 2 * axis + 1}) {
          if (variances[k][side] > 0)
            excess += sums[k][side] * sums[k][side] / variances[k][side] - 1;
        }
      }
      // The more candidates of its order there are, the more one must show.
      excess -= (1 + stem.size()) * (2 + 1.6 * std::log(locations.axes));
      std::vector<int> axes = stem;
      axes.insert(std::upper_bound(axes.begin(), axes.end(), axis), axis);
      if (excess > 0) found.emplace_back(excess, std::move(axes));
    }
  }
  std::sort(found.begin(), found.end(), std::greater{});
  std::vector<CosineEffect> fresh;
  for (const auto& [excess, axes] : found) {
    if (fresh.size() == kMostNew || is_among(effects, axes) || is_among(fresh, axes)) continue;
    // A cosine's mean square is about a third.
    fresh.emplace_back(axes,
                       std::pow(6.0, axes.size()) * variance * (excess + 10) / locations.count);
  }
  return fresh;
}

}  // namespace locbayes::scattered
