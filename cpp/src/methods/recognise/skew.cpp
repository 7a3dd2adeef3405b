#include "methods/recognise/skew.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/law.hpp"
#include "noise/shape.hpp"
#include "support/quantile.hpp"

namespace locbayes::recognise {
namespace {

template <class Keep>
std::vector<double> some_residuals(const Residuals& residuals, Keep keep) {
  std::vector<double> z;
  z.reserve(residuals.size() / stride_for(residuals.size()) + 1);
  for (std::size_t i = 0; i < residuals.size(); i += stride_for(residuals.size())) {
    if (keep(i)) z.push_back(residuals.z[i]);
  }
  return z;
}

}  // namespace

// Two statistics, on clipped residuals. The third moment is the keener on mild skew, and the gap
// from the median to the mean on strong skew and few points.
int long_side(const Residuals& residuals, int suspected, double phi) {
  constexpr std::size_t kFewest = 16;
  std::vector<double> z =
      some_residuals(residuals, [&](std::size_t i) { return residuals.calm(i); });
  if (z.size() < kFewest) return 0;
  for (double& value : z) value = std::clamp(value, -4.0, 4.0);
  const Shape shape = shape_of(z);
  if (std::abs(shape.skewness) < 0.55) return 0;  // so mild a tail makes no spikes

  const int side = shape.skewness > 0 ? 1 : -1;
  const double sd = std::sqrt(shape.variance);
  double influence = 0;
  for (const double value : z) {
    const double u = (value - shape.mean) / sd;
    influence += std::pow(u * (u * u - 3) - shape.skewness, 2);
  }
  const double independent = z.size() * (1 - phi) / (1 + phi * phi);
  const double by_moment = side * shape.skewness / std::sqrt(std::max(influence / z.size(), 6.0));
  const double by_median = side * (shape.mean - select_quantile(z, 0.5)) / (0.75 * sd);
  const double errors = std::max(by_moment, by_median) * std::sqrt(independent);
  return errors > (side == suspected ? 2.3 : 3.7) ? side : 0;
}

// A log-normal law with σ = 1.5 has half a percent of its sd in the mean beyond this.
double end_of_tail(const Residuals& residuals, int side) {
  std::vector<double> z = some_residuals(residuals, [](std::size_t /*place*/) { return true; });
  return 12 * std::max(side * select_quantile(z, side > 0 ? 0.975 : 0.025), 1.0);
}

double skewness(const Residuals& residuals) {
  return shape_of(some_residuals(residuals, [&](std::size_t i) { return residuals.aside[i] == 0; }))
      .skewness;
}

}  // namespace locbayes::recognise
