#include "posterior/general/deepest.hpp"

#include <algorithm>
#include <cmath>

#include "support/simplex.hpp"

namespace locbayes {
namespace {

// Maximises s under wallᵢ · t - s ≥ limitᵢ, where s leaves the box's walls alone if they are hard.
double maximise_slack(const Terms& terms, bool hard_box, Vector& t) {
  constexpr int kMost = kMostIntegrated + 1;
  const int size = terms.problem().size();
  const int count = terms.walls.count();
  Buffer<double> give(count, hard_box ? 0 : 1), slack;
  std::fill_n(give.data(), terms.digest.floors.size(), 1);
  std::fill_n(give.data() + terms.first_ceiling, terms.digest.ceilings.size(), 1);
  double largest = terms.problem().sites.size();
  for (int i = 0; i < count; ++i) largest = std::max(largest, give[i] * std::abs(terms.limits[i]));

  std::array<double, kMost> cost{};
  cost[size] = -1;
  const auto most_violated = [&](const std::array<double, kMost>& z, double worst,
                                 std::array<double, kMost>& normal, double& bound) {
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
  std::array<double, kMost> z{};
  dual_simplex<kMost>(size + 1, cost.data(), 1e8 * largest, 1e-14 * terms.problem().sites.size(),
                      most_violated, z);
  t.assign(z.begin(), z.begin() + size);
  return z[size];
}

}  // namespace

double find_deepest(const Terms& terms, Vector& t) {
  const double slack = maximise_slack(terms, false, t);
  const std::size_t of_rows = terms.digest.floors.size() + terms.digest.ceilings.size();
  return slack < 0 && terms.limits.size() > of_rows ? maximise_slack(terms, true, t) : slack;
}

}  // namespace locbayes
