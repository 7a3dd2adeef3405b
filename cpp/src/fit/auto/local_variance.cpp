#include "fit/auto/local_variance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fit/auto/tuning.hpp"

namespace locbayes::automatic {
namespace {

// Mirrored one place past both ends. Unclipped, the few largest readings of a long tail would
// decide. The limit grows where events are rare, since each is then far out.
Buffer<double> clipped_and_padded(const Residuals& rows) {
  Buffer<double> padded(rows.size() + 2);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double limit = rows.reliability[i] > 0 ? tuning::kClip / std::sqrt(rows.normality[i]) : 0;
    padded[i + 1] = simd::clamp(rows.pearson[i], -limit, limit);
  }
  padded[0] = padded[2];
  padded[rows.size() + 1] = padded[rows.size() - 1];
  return padded;
}

// Sums over the rows, with their reliabilities w for weights
struct SquareSums {
  double weight = 0x1p-1000;
  double squared_weight = 0x1p-1000;
  double second = 0x1p-1000;  // Σ w z²
  double fourth = 0;          // Σ (w z²)²

  SquareSums(Values reliability, const double* z) {
    for (std::size_t i = 0; i < reliability.size(); ++i) {
      const double square = reliability[i] > 0 ? reliability[i] * z[i] * z[i] : 0;
      weight += reliability[i];
      squared_weight += reliability[i] * reliability[i];
      second += square;
      fourth += square * square;
    }
  }

  bool are_empty() const { return weight < 1e-6; }
  double mean() const { return second / weight; }
  // As for `WeightedSquares`
  double dispersion() const {
    constexpr double kLeast = 1.5;
    return std::clamp((fourth / (mean() * mean()) - squared_weight) / weight,
                      kLeast * squared_weight / weight, 1e3);
  }
};

// A reading's distance from the nearer bound, over that of the level. Squares are weighed against
// this amount seen, and not that fitted. Readings at the bound then never lower the variance, and a
// misfit of f does not pass for a larger one.
double amount_seen(const Residuals& rows, std::size_t i, double residual) {
  const double above = rows.level[i] - rows.support.near.low;
  const double below = rows.support.near.high - rows.level[i];
  if (!(rows.reliability[i] > 0 && std::min(above, below) > 0)) return 0;
  return std::max(1 + residual / (above < below ? above : -below), 1e-3);
}

// Each of the two parts may pass for the other, so the slow factor is also tried alone. But a
// variance that vanishes at a bound must stay tied to f, or it could explain a peak away.
void fit_parts(const Residuals& rows, const WeightedSquares& squares, NoiseParameters& noise) {
  const VarianceFit by_level =
      fit_variance_function(squares, rows.level, rows.support.near, rows.support.resolution);
  noise.slow = by_level.function.vanishes() ? SlowFactor{}
                                            : fit_slow_factor(squares, rows.sample, rows.threads);
  noise.by_level = {};
  if (by_level.gain == 0) return;
  Buffer<double> rest(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rest[i] = squares.square[i] / by_level.function(rows.level[i]);
  }
  SlowFactor beside =
      fit_slow_factor({rest, squares.weight, squares.dispersion}, rows.sample, rows.threads);
  if (by_level.gain + beside.gain < noise.slow.gain) return;
  noise.by_level = by_level.function;
  noise.slow = std::move(beside);
}

// A variance that vanishes at a bound is held up as a whole, and any other at each row.
void rescale(Residuals& rows, double gain, NoiseParameters& noise) {
  const double least = rows.support.least_variance;
  gain = std::max(gain, (noise.by_level.vanishes() ? least : 0x1p-900) / noise.scale);
  noise.scale *= gain;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows.factor[i] = std::max(rows.factor[i] * gain, least / rows.series.weight_at(i));
  }
  rows.standardise();
}

}  // namespace

double fit_local_variance(Residuals& rows, NoiseParameters& noise) {
  const Dependence& dependence = noise.dependence;
  const Buffer<double> padded = clipped_and_padded(rows);
  const double* clipped = &padded[1];
  const SquareSums sums(rows.reliability, clipped);
  if (sums.are_empty()) return 1;

  Buffer<double> square(rows.size()), weight(rows.size());
  double rough = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double* here = clipped + i;
    const double residual = here[0] * std::sqrt(rows.variance[i]);
    const double seen = amount_seen(rows, i, residual);
    weight[i] = rows.reliability[i] * seen;
    square[i] = seen > 0 ? residual * residual * rows.series.weight_at(i) / seen : 0;
    rough += rows.reliability[i] * std::pow(here[-1] - 2 * here[0] + here[1], 2) / 6;
  }
  // Dependent squares say less.
  const double long_run = std::max(dependence.long_run / dependence.over_fine, 1.0);
  fit_parts(rows, {square, weight, sums.dispersion() * std::sqrt(long_run * dependence.shared)},
            noise);

  const std::vector<double> slow = noise.slow.at(rows.sample.coordinates(), rows.size());
  double sum = 0;
  double total = 0x1p-1000;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sum += weight[i] * square[i] / (noise.by_level(rows.level[i]) * slow[i]);
    total += weight[i];
    rows.factor[i] = slow[i] / rows.series.weight_at(i);
  }
  rows.by_level = noise.by_level;
  noise.scale = 1;
  rescale(rows, sum / total, noise);
  return std::min(rough / sums.second, 1.0);
}

double fit_scale(Residuals& rows, NoiseParameters& noise) {
  const SquareSums sums(rows.reliability, rows.pearson.data());
  if (sums.are_empty()) return kInfinity;
  double seen = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    seen += rows.reliability[i] * amount_seen(rows, i, rows.series.y[i] - rows.level[i]);
  }
  rescale(rows, sums.second / std::max(seen, sums.weight / 4), noise);
  return 3 * sums.second * sums.second / (sums.fourth + 0x1p-1000);
}

}  // namespace locbayes::automatic
