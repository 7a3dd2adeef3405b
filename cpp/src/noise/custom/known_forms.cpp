#include "noise/custom/known_forms.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "noise/custom/density.hpp"

namespace locbayes::custom {
namespace {

// The largest distance below y at which f is possible
double reach_of_support(const Density& density, double y, double start) {
  constexpr int kPoints = 63;
  double low = 0;
  double high = 0;
  std::vector<double> f(kPoints);
  for (int round = 0; round < 10; ++round) {
    const auto distance = [&](int k) {
      return round == 0 ? std::ldexp(start, k - kPoints / 2)
                        : low + (high - low) * (k + 1) / (kPoints + 1);
    };
    for (int k = 0; k < kPoints; ++k) f[k] = y - distance(k);
    const std::vector<double> values = density.at(y, f);
    int possible = 0;
    while (possible < kPoints && values[possible] > values[0] - 100) ++possible;
    if (round == 0 && (possible == 0 || possible == kPoints)) return 0;
    const double next_low = possible > 0 ? distance(possible - 1) : low;
    high = possible < kPoints ? distance(possible) : high;
    low = next_low;
  }
  return low;
}

// The drops at the distances h and 4h are (df + 1) / 2 times ln(1 + u) and ln(1 + 16u), where
// u = h² / df scale².
Noise student_with(double near_drop, double far_drop, double h) {
  double low = -40;
  double high = 40;
  for (int round = 0; round < 60; ++round) {
    const double middle = (low + high) / 2;
    const double u = std::exp(middle);
    (std::log1p(16 * u) / std::log1p(u) > far_drop / near_drop ? low : high) = middle;
  }
  const double df = 2 * near_drop / std::log1p(std::exp(low)) - 1;
  return noise::Student{df, h / std::sqrt(std::exp(low) * df)};
}

// Each law, with the parameters that it would need to have the density's values at one reading.
std::vector<Noise> candidates(const Density& density, double y, double h) {
  const std::vector<double> near = density.at(y, {y, y - h, y - 4 * h, y + h, y + 4 * h});
  const std::vector<double> own = density.at(y, {y, 2 * y, 0.25, 0.5});
  const double exposure = (own[0] - own[1]) / y + std::log(2.0);
  const double trials = y + (own[2] - own[3] + y * std::log(2.0)) / std::log(1.5);
  return {noise::Gaussian{h / std::sqrt(2 * near[0] - near[1] - near[3])},
          noise::Exponential{3 * h / (near[1] - near[2]), noise::Side::kAbove},
          noise::Exponential{3 * h / (near[3] - near[4]), noise::Side::kBelow},
          noise::Poisson{{std::abs(exposure - 1) < 1e-9 ? 1 : exposure}},
          noise::Binomial{{std::isfinite(trials) ? std::rint(trials) : 0.5}},
          noise::Gamma{(own[0] - own[1]) / (std::log(2.0) - 0.5)},
          noise::MultiplicativeUniform{},
          student_with(near[0] - near[1], near[0] - near[2], h),
          noise::Uniform{reach_of_support(density, y, h)}};
}

// Compares the fall in log-likelihood from a likely f to another, near or far, at every row.
bool agrees(const Density& density, const Sample& original, const Sample& sample, const Law& law,
            std::size_t count) {
  constexpr std::array<double, 13> kSteps{-29.3, -11.1, -4.3, -2.1, -1.02, -0.97, -0.31,
                                          0.29,  0.98,  1.03, 1.9,  7.7,   31.7};
  constexpr double kImpossible = 600;  // a density underflows a little beyond it
  const Range range = law.inner_range();
  const std::size_t rows = sample.y.size();
  std::vector<double> caller_y(count), y(count), weight(count), likely(count), other(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t row = k * rows / count;
    caller_y[k] = original.y[row];
    y[k] = sample.y[row];
    weight[k] = sample.weight_at(static_cast<Index>(row));
    const double start = std::max(y[k], law.lowest_reading());
    likely[k] = std::clamp(start - 0.1 * law.side() * law.scale(), range.low, range.high);
    other[k] = start + kSteps[k % kSteps.size()] * law.scale();
    if (other[k] <= std::max(range.low, law.lowest_reading()) || other[k] >= range.high) {
      other[k] = likely[k] + (other[k] > likely[k] ? (range.high - likely[k]) / 2 : -likely[k] / 3);
    }
    other[k] = std::max(other[k], law.lowest_reading());
  }
  std::vector<double> ours_likely(count), ours_other(count);
  law.log_likelihood({y, weight, likely}, ours_likely);
  law.log_likelihood({y, weight, other}, ours_other);
  const std::vector<double> theirs_likely = density(caller_y, likely);
  const std::vector<double> theirs_other = density(caller_y, other);
  for (std::size_t k = 0; k < count; ++k) {
    const double ours = std::min(ours_likely[k] - ours_other[k], kImpossible);
    const double theirs = std::min(theirs_likely[k] - theirs_other[k], kImpossible);
    if (!(std::abs(ours - theirs) < 1e-6 * (1 + std::abs(ours)))) return false;
  }
  return true;
}

}  // namespace

std::optional<Noise> known_form(const noise::Custom& custom, const Sample& sample, double sd) {
  constexpr std::size_t kQuickLook = 512;
  const double h = std::max(sd, 1e-6 * std::abs(sample.highest_y)) * sample.y_unit;
  const double y = sample.highest_y != 0 ? sample.highest_y * sample.y_unit : 1;
  const Density density(custom, sample.y_unit);
  for (const Noise& candidate : candidates(Density(custom, 1), y, h > 1e-50 ? h : 1)) {
    Sample copy = sample;
    std::unique_ptr<Law> law;
    try {
      law = make_law(candidate, copy);
    } catch (const std::invalid_argument&) {
      continue;  // the parameters make no sense, or the law cannot produce the readings
    }
    if (agrees(density, sample, copy, *law, kQuickLook) &&
        agrees(density, sample, copy, *law, std::max(kQuickLook, sample.y.size()))) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace locbayes::custom
