#include "fit/auto/centred_law.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/evidence.hpp"

namespace locbayes::recognise {
namespace {

// Long tails show all along x. Large residuals that crowd into one stretch are detail too fine to
// fit.
void drop_worst_stretch(std::vector<double>& z) {
  const std::size_t length = std::max<std::size_t>(z.size() / 16, 8);
  const auto large = [&](std::size_t i) { return std::abs(z[i]) > 2 ? 1 : 0; };
  int held = 0;
  for (std::size_t i = 0; i < length; ++i) held += large(i);
  int total = held;
  int most = held;
  std::size_t worst = 0;
  for (std::size_t last = length; last < z.size(); ++last) {
    total += large(last);
    held += large(last) - large(last - length);
    if (held > most) worst = last + 1 - length;
    most = std::max(most, held);
  }
  const double expected = static_cast<double>(total) * length / z.size();
  if (most > expected + 2.5 * std::sqrt(expected)) {
    z.erase(z.begin() + worst, z.begin() + worst + length);
  }
}

}  // namespace

Noise centred_law(const Diagnosis& found, bool bears_outliers) {
  if (found.fixes_sd()) return noise::Gaussian{};
  const Residuals& residuals = found.residuals;
  double leverage = 0;
  std::vector<double> z = some_residuals(residuals, [&](std::size_t i) {
    const bool steady = residuals.aside[i] == 0 && residuals.leverage[i] <= 0.15;
    leverage += steady ? residuals.leverage[i] : 0;
    return steady;
  });
  if (z.size() < 10) return noise::Gaussian{};
  const double blur = std::sqrt(leverage / z.size());
  drop_worst_stretch(z);
  const Noise law = choose_law(z, blur);
  if (std::holds_alternative<noise::Student>(law)) return noise::Student{};
  const bool bounded = std::holds_alternative<noise::Uniform>(law) && found.size.local.empty() &&
                       (bears_outliers || found.outliers.empty());
  return bounded ? Noise(noise::Uniform{}) : Noise(noise::Gaussian{});
}

}  // namespace locbayes::recognise
