#include "posterior/general/vertex.hpp"

#include <algorithm>
#include <cmath>

#include "support/simplex.hpp"

namespace locbayes {
namespace {

constexpr int kMost = kMostIntegrated + 1;
using Unknowns = std::array<double, kMost>;

// What gives way to the slack s, which is the last unknown unless nothing does.
enum class Give { kNothing, kRows, kAll };

// Minimises cost · (t, s) under wallᵢ · t - s ≥ limitᵢ, and returns s.
double minimise_within(const Terms& terms, const Unknowns& cost, Give giving, Vector& t) {
  const int size = terms.problem().size();
  const int count = terms.walls.count();
  Buffer<double> give(count, giving == Give::kAll ? 1 : 0), slack;
  std::fill_n(give.data(), terms.digest.floors.size(), 1);
  std::fill_n(give.data() + terms.first_ceiling, terms.digest.ceilings.size(), 1);
  double largest = terms.problem().sites.size();
  for (int i = 0; i < count; ++i) largest = std::max(largest, give[i] * std::abs(terms.limits[i]));

  const auto most_violated = [&](const Unknowns& z, double worst, Unknowns& normal, double& bound) {
    terms.walls.times(z.data(), slack);
    int found = -1;
    for (int i = 0; i < count; ++i) {
      const double violation = terms.limits[i] + give[i] * z[size] - slack[i];
      found = violation > worst ? i : found;
      worst = simd::max(violation, worst);
    }
    if (found < 0) return false;
    for (int p = 0; p < size; ++p) normal[p] = terms.walls(found, p);
    normal[size] = -give[found];
    bound = terms.limits[found];
    return true;
  };
  Unknowns z{};
  dual_simplex<kMost>(giving == Give::kNothing ? size : size + 1, cost.data(), 1e8 * largest,
                      1e-14 * terms.problem().sites.size(), most_violated, z);
  t.assign(z.begin(), z.begin() + size);
  return z[size];
}

}  // namespace

double find_deepest(const Terms& terms, Vector& t) {
  Unknowns cost{};
  cost[terms.problem().size()] = -1;
  const double slack = minimise_within(terms, cost, Give::kAll, t);
  const bool boxed =
      terms.limits.size() > terms.digest.floors.size() + terms.digest.ceilings.size();
  return slack < 0 && boxed ? minimise_within(terms, cost, Give::kRows, t) : slack;
}

void find_furthest(const Terms& terms, const Vector& slope, Vector& t) {
  Unknowns cost{};
  // On a symmetric window, rounding errors must not choose between equal corners.
  for (std::size_t p = 0; p < slope.size(); ++p) {
    cost[p] = std::abs(slope[p]) > 1e-12 * std::abs(slope[0]) ? -slope[p] / std::abs(slope[0]) : 0;
  }
  minimise_within(terms, cost, Give::kNothing, t);
}

}  // namespace locbayes
