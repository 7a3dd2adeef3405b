#include "fit/auto/slow_factor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "fit/auto/tuning.hpp"
#include "smooth/lack_of_fit.hpp"
#include "support/pool.hpp"
#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

// Runs of rows, which are compact in any dimension
struct RowBins {
  std::vector<double> centre, square, weight;
};

RowBins bin_rows(const WeightedSquares& residuals, const Sample& sample) {
  const auto rows = static_cast<std::size_t>(sample.size());
  const auto width = static_cast<std::size_t>(sample.dimensions);
  const double total = std::reduce(residuals.weight.begin(), residuals.weight.end());
  const double each = std::max(4 * residuals.dispersion, std::sqrt(total) / 4);
  const double count = std::floor(total / each);
  RowBins bins;
  std::vector<double> centre(width);
  double square = 0;
  double weight = 0;
  double done = 0;
  for (std::size_t i = 0; i < rows && count > 0; ++i) {
    const double own = residuals.weight[i];
    for (std::size_t k = 0; k < width; ++k) centre[k] += own * sample.coordinates()[i * width + k];
    square += own * residuals.square[i];
    weight += own;
    const double next = i + 1 < rows ? residuals.weight[i + 1] : kInfinity;
    if (done + weight + next / 2 < total / count * (bins.weight.size() + 1.0)) continue;
    if (weight < each / 2) continue;
    for (double& sum : centre) bins.centre.push_back(std::exchange(sum, 0) / weight);
    bins.square.push_back(std::exchange(square, 0) / weight);
    bins.weight.push_back(weight);
    done += std::exchange(weight, 0);
  }
  return bins;
}

// -ln L times the dispersion, as for the variance function
double cost(const RowBins& bins, Values log_factor) {
  double logs = 0;
  double sum = 0;
  double total = 0;
  for (std::size_t b = 0; b < bins.weight.size(); ++b) {
    logs += bins.weight[b] * log_factor[b];
    sum += bins.weight[b] * bins.square[b] * std::exp(-log_factor[b]);
    total += bins.weight[b];
  }
  return logs + total * std::log(sum);
}

}  // namespace

std::vector<double> SlowFactor::at(Values x, std::size_t count) const {
  if (!logarithm)
    return std::vector<double>(count, 1);  // NOLINT(modernize-return-braced-init-list)
  // Too small a variance makes spikes, so beside a step the larger one holds.
  constexpr double kLevel = 0.7;
  std::vector<double> held(x.begin(), x.end());
  if (logarithm->dimensions() == 1) {
    const std::vector<double> centres = logarithm->data().x;
    for (double& value : held) value = std::clamp(value, centres.front(), centres.back());
  }
  std::vector<double> factor = logarithm->interval(held, kLevel).high;
  const auto [least, most] =
      std::minmax_element(logarithm->estimate().begin(), logarithm->estimate().end());
  for (double& value : factor) value = simd::exp(simd::clamp(value, *least, *most));
  return factor;
}

SlowFactor fit_slow_factor(const WeightedSquares& residuals, const Sample& sample, int threads) {
  if (sample.table) return {};  // Its rows have no near neighbours.
  constexpr std::size_t kFewestBins = 3;
  constexpr double kLeastLackOfFit = 4;
  constexpr double kWidestRatio = 1e-12;
  RowBins bins = bin_rows(residuals, sample);
  const std::size_t count = bins.weight.size();
  if (count < kFewestBins) return {};
  const double largest = *std::max_element(bins.square.begin(), bins.square.end());
  if (!(largest > 0)) return {};
  std::vector<double> logs(count);
  std::vector<double> steps;
  Pool all;
  for (std::size_t b = 0; b < count; ++b) {
    bins.square[b] = std::max(bins.square[b], kWidestRatio * largest);
    logs[b] = std::log(bins.square[b] / largest);
    all.add(logs[b], bins.weight[b]);
    if (b > 0) steps.push_back(std::abs(logs[b] - logs[b - 1]) * std::sqrt(bins.weight[b]));
  }
  // Noise whose size changes from bin to bin is long-tailed, as far as a slow factor goes. The
  // median step between normal variables is 0.95 sd.
  const double dispersion =
      std::max(residuals.dispersion, std::pow(select_median(steps) / 0.95, 2) / 2);
  // Most noise stops here.
  std::vector<ResidualSum> sums(count);
  for (std::size_t b = 0; b < count; ++b) {
    const double precision = bins.weight[b] / dispersion;
    sums[b] = {precision, precision * (logs[b] - all.mean)};
  }
  if (sample.dimensions == 1 && expected_lack_of_fit(std::move(sums), 0) < kLeastLackOfFit)
    return {};
  const Fit fit = regress(bins.centre, sample.dimensions, logs,
                          {noise::Gaussian{std::sqrt(tuning::kSlowCaution * dispersion)},
                           Tilings{2}, bins.weight, threads, std::vector<Period>{}});
  double freedom = -1;
  for (std::size_t b = 0; b < count; ++b) {
    freedom += std::min(
        std::pow(fit.std()[b], 2) * bins.weight[b] / (tuning::kSlowCaution * dispersion), 1.0);
  }
  const double gain =
      (cost(bins, std::vector<double>(count)) - cost(bins, fit.estimate())) / dispersion -
      tuning::kSlowPenalty - tuning::kSlowFreedomPenalty * freedom;
  if (gain > 0) return {std::make_shared<const Fit>(fit), gain};
  return {};
}

}  // namespace locbayes::automatic
