#include "support/linear_program.hpp"

#include <cmath>

#include "support/dispatch.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

template <int kUnknowns>
using Vector = std::array<double, kUnknowns>;

template <int kUnknowns>
LOCBAYES_INLINE double product(const Coefficients& a, const Vector<kUnknowns>& b) {
  double sum = 0;
  for (int j = 0; j < kUnknowns; ++j) sum += a[j] * b[j];
  return sum;
}

// The basis is kUnknowns constraints that meet at z. Moving along edges[j] leaves constraint j
// at unit rate and keeps the others; prices[j] = cost · edges[j] stays non-negative throughout.
template <int kUnknowns>
LOCBAYES_VECTORISED_TEMPLATE Vertex solve(const Coefficients& cost, const HalfSpaces& constraints,
                                          double reach, double tolerance) {
  std::array<Vector<kUnknowns>, kUnknowns> edges{};
  Vector<kUnknowns> prices{}, bounds{}, z{};
  for (int j = 0; j < kUnknowns; ++j) {
    edges[j][j] = cost[j] < 0 ? -1 : 1;
    // A small uneven price breaks ties, so that the optimum is unique and pivots cannot cycle.
    prices[j] = std::abs(cost[j]) + 1e-11 / (j + kPi);
    bounds[j] = -reach;
  }

  bool feasible = true;
  for (int pivots = 0; pivots < 50 * kUnknowns && feasible; ++pivots) {
    // Summed afresh each time, so that `reach` leaves no rounding error behind.
    z = {};
    for (int j = 0; j < kUnknowns; ++j) {
      for (int k = 0; k < kUnknowns; ++k) z[k] += bounds[j] * edges[j][k];
    }
    double magnitude = 0;
    for (int k = 0; k < kUnknowns; ++k) magnitude += std::abs(z[k]);
    int entering = -1;
    double worst = tolerance + 1e-14 * magnitude;
    for (int i = 0; i < constraints.size(); ++i) {
      const double violation = constraints.bound(i) - product<kUnknowns>(constraints.normal(i), z);
      entering = violation > worst ? i : entering;
      worst = simd::max(violation, worst);
    }
    if (entering < 0) break;

    Vector<kUnknowns> rates{};
    double fastest = 0;
    for (int j = 0; j < kUnknowns; ++j) {
      rates[j] = product<kUnknowns>(constraints.normal(entering), edges[j]);
      fastest = simd::max(fastest, std::abs(rates[j]));
    }
    int leaving = -1;
    double step = kInfinity;
    for (int j = 0; j < kUnknowns; ++j) {
      const double ratio = rates[j] > 1e-13 * fastest ? prices[j] / rates[j] : kInfinity;
      leaving = ratio < step ? j : leaving;
      step = simd::min(ratio, step);
    }
    feasible = leaving >= 0;
    if (!feasible) break;

    Vector<kUnknowns> edge = edges[leaving];
    const double inverse = 1 / rates[leaving];
    for (double& component : edge) component *= inverse;
    for (int j = 0; j < kUnknowns; ++j) {
      for (int k = 0; k < kUnknowns; ++k) edges[j][k] -= rates[j] * edge[k];
      prices[j] = simd::max(prices[j] - rates[j] * step, 0.0);
    }
    edges[leaving] = edge;
    prices[leaving] = step;
    bounds[leaving] = constraints.bound(entering);
  }

  Vertex vertex{{}, feasible};
  for (int k = 0; k < kUnknowns; ++k) vertex.z[k] = z[k];
  return vertex;
}

}  // namespace

Vertex minimise(const Coefficients& cost, const HalfSpaces& constraints, int unknowns, double reach,
                double tolerance) {
  return with_constant<1, kMaxCoefficients + 1>(
      unknowns, [&](auto known) { return solve<known()>(cost, constraints, reach, tolerance); });
}

}  // namespace locbayes
