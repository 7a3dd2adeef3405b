#include "methods/recognise/centred_law.hpp"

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
  std::vector<double> large{0};  // running count
  for (const double value : z) large.push_back(large.back() + (std::abs(value) > 2 ? 1 : 0));
  std::size_t worst = 0;
  const auto count_from = [&](std::size_t first) { return large[first + length] - large[first]; };
  for (std::size_t first = 1; first + length <= z.size(); ++first) {
    if (count_from(first) > count_from(worst)) worst = first;
  }
  const double expected = large.back() * length / z.size();
  if (count_from(worst) > expected + 2.5 * std::sqrt(expected))
    z.erase(z.begin() + worst, z.begin() + worst + length);
}

}  // namespace

Noise centred_law(const Diagnosis& found, bool bears_outliers) {
  if (found.fixes_sd()) return noise::Gaussian{};
  std::vector<double> z;
  double leverage = 0;
  const Residuals& residuals = found.residuals;
  for (std::size_t i = 0; i < residuals.size(); i += stride_for(residuals.size())) {
    if (residuals.aside[i] == 1 || residuals.leverage[i] > 0.15) continue;
    z.push_back(residuals.z[i]);
    leverage += residuals.leverage[i];
  }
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
