#include "changes/standard_series.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "changes/tuning.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::changes {
namespace {

constexpr Index kStepBlock = 16;

/// The sample sorts tied rows by y, which would pass for autocorrelation.
void shuffle_ties(const Sample& sample, StandardSeries& series) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): results must repeat
  Index first = 0;
  for (Index i = 1; i < sample.size(); ++i) {
    if (sample.x[i] > sample.x[first]) {
      first = i;
      continue;
    }
    const Index other = first + static_cast<Index>(random() % (i - first + 1));
    std::swap(series.y[i], series.y[other]);
    std::swap(series.weight[i], series.weight[other]);
  }
}

/// The median height of the readings that lie above or below both neighbours. It is 0 if they are
/// so few that they are outliers.
double usual_spike(const std::vector<double>& y) {
  constexpr std::size_t kFewestSpikes = 5;
  std::vector<double> heights;
  for (std::size_t i = 1; i + 1 < y.size(); ++i) {
    const auto [low, high] = std::minmax(y[i - 1], y[i + 1]);
    const double height = std::max(y[i] - high, low - y[i]);
    if (height > 0) heights.push_back(height);
  }
  return heights.size() < kFewestSpikes ? 0 : select_median(heights);
}

double share_of_repeats(const std::vector<double>& y) {
  double repeats = 0;
  for (std::size_t i = 1; i < y.size(); ++i) repeats += y[i] == y[i - 1] ? 1 : 0;
  return repeats / static_cast<double>(y.size());
}

/// The median of |yᵢ − yᵢ₋₁| over a block from `first` on, or the nearest that exists.
double usual_step(const std::vector<double>& y, Index first) {
  const auto size = static_cast<Index>(y.size());
  const Index count = std::min(kStepBlock, size - 1);
  first = std::clamp(first, 1, size - count);
  std::array<double, kStepBlock> steps{};
  for (Index k = 0; k < count; ++k) steps[k] = std::abs(y[first + k] - y[first + k - 1]);
  return select_quantile({steps.data(), static_cast<std::size_t>(count)}, 0.5);
}

/// Hampel's filter: a running median keeps steps and slopes, so what lies far from it is an
/// outlier. Row `i` is clipped at `limit` from that median, and replaced by it from twice as far.
double filtered(const std::vector<double>& y, Index i, double limit) {
  constexpr Index kReach = kShortestSegment - 1;
  const Index centre = std::clamp(i, kReach, static_cast<Index>(y.size()) - 1 - kReach);
  std::array<double, 2 * kReach + 1> window{};
  std::copy_n(&y[centre - kReach], window.size(), window.begin());
  const auto near = [&](double other) { return std::abs(other - y[i]) <= limit; };
  if (std::count_if(window.begin(), window.end(), near) > kReach) return y[i];

  if (i != centre) {
    // At the ends, a slope takes the reading from the median. Twice as much allows for a curve.
    auto steps = window;
    std::adjacent_difference(window.begin(), window.end(), steps.begin());
    limit += 2 * std::abs((i - centre) * select_median({&steps[1], steps.size() - 1}));
  }
  const double median = select_median({window.data(), window.size()});
  if (std::abs(y[i] - median) > 2 * limit) return median;
  return std::clamp(y[i], median - limit, median + limit);
}

std::vector<double> without_outliers(const std::vector<double>& y, double least_step) {
  const auto size = static_cast<Index>(y.size());
  std::vector<double> result(size);
  double here = usual_step(y, 0);
  double before = here;
  for (Index first = 0; first < size; first += kStepBlock) {
    checkpoint();
    // The noisiest of three blocks decides, so that a change of spread is not clipped away.
    const double after = usual_step(y, first + kStepBlock);
    const double limit = tuning::kClipSteps * std::max({before, here, after, least_step});
    for (Index i = first; i < std::min(first + kStepBlock, size); ++i)
      result[i] = filtered(y, i, limit);
    before = here;
    here = after;
  }
  return result;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

StandardSeries standardise(const Sample& sample) {
  const Index size = sample.size();
  if (size < 2 * kShortestSegment || sample.span() == 0) return {};
  StandardSeries series;
  series.y.assign(sample.y.begin(), sample.y.end());
  series.x.resize(size);
  series.weight.resize(size);
  for (Index i = 0; i < size; ++i) {
    series.x[i] = (sample.x[i] - sample.x[0]) / sample.span();
    series.weight[i] = sample.weight_at(i);
  }
  shuffle_ties(sample, series);
  checkpoint();

  const double spike = usual_spike(series.y);
  const double repeats = share_of_repeats(series.y);
  series.y = without_outliers(series.y, spike);

  const double mean_weight = mean_of(series.weight);
  for (double& weight : series.weight) weight /= mean_weight;
  const auto [lowest, highest] = std::minmax_element(series.y.begin(), series.y.end());
  const double origin = *lowest;
  const double range = *highest - origin;
  constexpr double kLeastRelativeRange = 1e-14;
  if (range <= kLeastRelativeRange * std::abs(origin)) return {};
  for (double& y : series.y) y = (y - origin) / range;

  const auto weighted_mean = [&](const auto& term) {
    double sum = 0;
    for (Index i = 0; i < size; ++i) sum += series.weight[i] * term(series.y[i]);
    return sum / size;
  };
  const double mean = weighted_mean([](double y) { return y; });
  const double sd = std::sqrt(weighted_mean([&](double y) { return (y - mean) * (y - mean); }));
  if (sd < kLeastRelativeRange) return {};
  for (double& y : series.y) y = (y - mean) / sd;
  series.discrete_variance = tuning::kRepeatVariance * repeats * std::pow(spike / range / sd, 2);
  series.usual_variance = std::pow(spike / range / sd, 2);
  return series;
}

}  // namespace locbayes::changes
