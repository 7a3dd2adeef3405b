// The dual simplex method, for constraints in any layout.
#pragma once

#include <array>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes {

/// Minimises cost · z over half-spaces normal · z ≥ bound, within |z_j| ≤ `reach`, and tells
/// whether they can all be met. `most_violated(z, least, normal, bound)` writes the one that z
/// fails by most, or returns false if it fails none by more than `least`.
///
/// The basis is `unknowns` constraints that meet at z. Moving along edges[j] leaves constraint j at
/// unit rate and keeps the others; multipliers[j] = cost · edges[j] stays non-negative throughout.
template <int kMost, class MostViolated>
LOCBAYES_INLINE bool dual_simplex(int unknowns, const double* cost, double reach, double tolerance,
                                  const MostViolated& most_violated, std::array<double, kMost>& z) {
  using PerUnknown = std::array<double, kMost>;
  std::array<PerUnknown, kMost> edges{};
  PerUnknown multipliers{}, bounds{}, normal{};
  for (int j = 0; j < unknowns; ++j) {
    edges[j][j] = cost[j] < 0 ? -1 : 1;
    // A small uneven cost breaks ties, so that the optimum is unique and pivots cannot cycle.
    multipliers[j] = std::abs(cost[j]) + 1e-11 / (j + kPi);
    bounds[j] = -reach;
  }

  for (int pivots = 0; pivots < 50 * unknowns; ++pivots) {
    // Summed afresh each time, so that `reach` leaves no rounding error behind.
    z = {};
    for (int j = 0; j < unknowns; ++j) {
      for (int k = 0; k < unknowns; ++k) z[k] += bounds[j] * edges[j][k];
    }
    double magnitude = 0;
    for (int k = 0; k < unknowns; ++k) magnitude += std::abs(z[k]);
    double bound = 0;
    if (!most_violated(z, tolerance + 1e-14 * magnitude, normal, bound)) break;

    PerUnknown rates{};
    double fastest = 0;
    for (int j = 0; j < unknowns; ++j) {
      for (int k = 0; k < unknowns; ++k) rates[j] += normal[k] * edges[j][k];
      fastest = simd::max(fastest, std::abs(rates[j]));
    }
    int leaving = -1;
    double step = kInfinity;
    for (int j = 0; j < unknowns; ++j) {
      const double ratio = rates[j] > 1e-13 * fastest ? multipliers[j] / rates[j] : kInfinity;
      leaving = ratio < step ? j : leaving;
      step = simd::min(ratio, step);
    }
    if (leaving < 0) return false;

    PerUnknown edge = edges[leaving];
    const double inverse = 1 / rates[leaving];
    for (double& component : edge) component *= inverse;
    for (int j = 0; j < unknowns; ++j) {
      for (int k = 0; k < unknowns; ++k) edges[j][k] -= rates[j] * edge[k];
      multipliers[j] = simd::max(multipliers[j] - rates[j] * step, 0.0);
    }
    edges[leaving] = edge;
    multipliers[leaving] = step;
    bounds[leaving] = bound;
  }
  return true;
}

}  // namespace locbayes
