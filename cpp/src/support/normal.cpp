#include "support/normal.hpp"

#include <cmath>

#include "support/simd.hpp"

namespace locbayes::normal {
namespace {

constexpr double kFarTail = -30;

// Φ(z) |z| / φ(z) = 1 - 1/z² + 3/z⁴ - 15/z⁶ + ...
double tail_series(double z) {
  double sum = 1;
  for (int odd = 15; odd >= 1; odd -= 2) sum = 1 - odd * sum / (z * z);
  return sum;
}

// φ(z) / Φ(z)
double hazard(double z) {
  if (z < kFarTail) return -z / tail_series(z);
  return std::exp(-z * z / 2 - kLogRootTwoPi) / cdf(z);
}

}  // namespace

double cdf(double z) { return std::erfc(-z / std::sqrt(2.0)) / 2; }

double log_cdf(double z) {
  if (z > 0) return std::log1p(-cdf(-z));
  if (z >= kFarTail) return std::log(cdf(z));
  return -z * z / 2 - kLogRootTwoPi + std::log(tail_series(z) / -z);
}

double quantile_of_log(double log_probability) {
  if (log_probability == -kInfinity) return -kInfinity;
  if (log_probability > -kLog2) return -quantile_of_log(std::log(-std::expm1(log_probability)));
  // ln Φ is concave and the start lies below the root, so Newton's steps rise to it.
  double z = -std::sqrt(-2 * (log_probability + kLog2));
  for (int iteration = 0; iteration < 50; ++iteration) {
    const double step = (log_probability - log_cdf(z)) / hazard(z);
    z += step;
    if (std::abs(step) <= 1e-9 * (1 + std::abs(z))) break;
  }
  return z;
}

double quantile(double probability) { return quantile_of_log(std::log(probability)); }

}  // namespace locbayes::normal
