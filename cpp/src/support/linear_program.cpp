#include "support/linear_program.hpp"

#include <algorithm>

#include "support/dispatch.hpp"
#include "support/simplex.hpp"

namespace locbayes {
namespace {

template <int kUnknowns>
LOCBAYES_VECTORISED_TEMPLATE Vertex solve(const Coefficients& cost, const HalfSpaces& constraints,
                                          double reach, double tolerance) {
  using LpVector = std::array<double, kUnknowns>;
  const auto most_violated = [&](const LpVector& z, double worst, LpVector& normal,
                                 double& bound) LOCBAYES_INLINE_LAMBDA {
    int found = -1;
    for (int i = 0; i < constraints.size(); ++i) {
      double product = 0;
      for (int j = 0; j < kUnknowns; ++j) product += constraints.normal(i)[j] * z[j];
      const double violation = constraints.bound(i) - product;
      found = violation > worst ? i : found;
      worst = simd::max(violation, worst);
    }
    if (found < 0) return false;
    std::copy_n(constraints.normal(found).begin(), kUnknowns, normal.begin());
    bound = constraints.bound(found);
    return true;
  };
  LpVector z{};
  Vertex vertex{
      {}, dual_simplex<kUnknowns>(kUnknowns, cost.data(), reach, tolerance, most_violated, z)};
  std::copy(z.begin(), z.end(), vertex.z.begin());
  return vertex;
}

}  // namespace

Vertex minimise(const Coefficients& cost, const HalfSpaces& constraints, int unknowns, double reach,
                double tolerance) {
  return with_constant<1, kMaxCoefficients + 1>(
      unknowns, [&](auto known) { return solve<known()>(cost, constraints, reach, tolerance); });
}

}  // namespace locbayes
