#include "local/posterior/general/smoothing_rule.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace locbayes {
namespace {

// Derivative k is k! times the coefficient of the rule's own monic orthogonal polynomial, which
// follows from P₍ₖ₊₁₎ = z Pₖ - (|Pₖ|² / |P₍ₖ₋₁₎|²) P₍ₖ₋₁₎. For a normal law that is Hermite's.
SmoothingRule from_masses(std::vector<double> nodes, const std::vector<double>& masses) {
  const std::size_t count = nodes.size();
  std::vector<std::array<double, 4>> weights(count);
  std::vector<double> lower(count, 0), polynomial(count, 1);
  const auto square = [&](const std::vector<double>& values) {
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += masses[i] * values[i] * values[i];
    return sum;
  };
  double factorial = 1;
  for (int k = 1; k <= 4; factorial *= ++k) {
    const double ratio = k > 1 ? square(polynomial) / square(lower) : 0;
    for (std::size_t i = 0; i < count; ++i) lower[i] = nodes[i] * polynomial[i] - ratio * lower[i];
    lower.swap(polynomial);
    const double factor = factorial / square(polynomial);
    for (std::size_t i = 0; i < count; ++i) weights[i][k - 1] = factor * masses[i] * polynomial[i];
  }
  return {std::move(nodes), std::move(weights)};
}

// Over four times the step, a second difference grows 16 times if it is smooth, and 4 at a kink.
bool has_kink(const Law& law, double y) {
  constexpr int kCount = 2049;
  const std::vector<double> readings(kCount, y);
  std::vector<double> f(kCount), values(kCount);
  for (int k = 0; k < kCount; ++k) f[k] = y + (k - 1024) * law.scale() / 256;
  law.log_likelihood({readings, {}, f}, values);
  const double likely = *std::max_element(values.begin(), values.end()) - 3;
  double fine = 0, coarse = 0;
  for (int k = 4; k + 4 < kCount; ++k) {
    if (!(std::min(values[k - 4], values[k + 4]) > likely)) continue;
    fine = std::max(fine, std::abs(values[k - 1] - 2 * values[k] + values[k + 1]));
    coarse = std::max(coarse, std::abs(values[k - 4] - 2 * values[k] + values[k + 4]));
  }
  return coarse < 10 * fine;
}

}  // namespace

SmoothingRule smoothing_rule(const Law& law, Values y) {
  if (!has_kink(law, y[y.size() / 3]) && !has_kink(law, y[2 * y.size() / 3])) {
    // Gauss and Hermite's
    constexpr double kNear = 1.355626179974266, kNearMass = 0.2220759220056126;
    constexpr double kFar = 2.856970013872806, kFarMass = 0.01125741132772069;
    return from_masses({0, kNear, -kNear, kFar, -kFar},
                       {8.0 / 15, kNearMass, kNearMass, kFarMass, kFarMass});
  }
  std::vector<double> nodes{0}, masses{1};
  for (int k = 1; k <= 8; ++k) {
    const double z = 0.36 * k;
    nodes.insert(nodes.end(), {z, -z});
    masses.insert(masses.end(), 2, std::exp(-z * z / 2));
  }
  return from_masses(std::move(nodes), masses);
}

}  // namespace locbayes
