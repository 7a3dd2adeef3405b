#include "fit/auto/local_size.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/auto/size_bins.hpp"
#include "fit/named.hpp"
#include "noise/evidence.hpp"
#include "noise/registry.hpp"
#include "support/parallel.hpp"
#include "support/scan.hpp"

namespace locbayes::recognise {
namespace {

// Two readings that happen to be equal must not pass for a stretch without noise.
Buffer<double> without_lone_lows(const Buffer<double>& square) {
  constexpr double kDeepest = 0.02;
  Buffer<double> raised = square;
  const std::size_t last = square.size() - 1;
  for (std::size_t bin = 0; bin <= last; ++bin) {
    const double floor = kDeepest * std::fmin(square[bin > 0 ? bin - 1 : 1],
                                              square[bin < last ? bin + 1 : last - 1]);
    if (square[bin] < floor) raised[bin] = floor;
  }
  return raised;
}

// The bins are smoothed by Tilings, against the place. The size is the same within a tie.
std::vector<double> size_along_x(const Series& series, const Bins& bins, double least,
                                 int threads) {
  const double shape = bins.shape();
  std::vector<double> centres(bins.square.size());
  for (std::size_t bin = 0; bin < centres.size(); ++bin) centres[bin] = bins.centre(bin);
  Sample sample = make_sample(centres, without_lone_lows(bins.square), {}, threads);
  // The shape that the neighbours suggest allows for long tails.
  const double found =
      std::get<noise::Gamma>(make_law(noise::Gamma{}, sample)->parameters()).shape.value_or(shape);
  const std::shared_ptr<Law> law =
      make_law(noise::Gamma{std::min(shape, found * std::min(found / shape, 1.0) + 0.2)}, sample);
  const std::unique_ptr<FittedFunction> curve =
      fit_named(sample, law, Tilings{3}, threads).function;

  checkpoint();
  const std::size_t places = series.size();
  std::vector<double> at(places), local(places), doubt(places), width(places);
  for (std::size_t first = 0, last = 1; first < places; first = last++) {
    while (last < places && series.x[last] == series.x[first]) ++last;
    std::fill(&at[first], &at[last - 1] + 1,
              std::clamp((first + last - 1) / 2.0, sample.x.front(), sample.x.back()));
  }
  checkpoint();
  std::vector<std::uint8_t> violated(places);
  curve->estimate(at, {local, doubt, width, violated}, threads);
  // Too small a size does more harm than too large a one, above all just before a sudden rise.
  for (std::size_t i = 0; i < places; ++i) doubt[i] = local[i] + doubt[i] / 2;
  const std::size_t margin = bins.width / 2 + (places > 200 ? 1 : 0);
  for (std::size_t i = 0; i < places; ++i) {
    const double square = std::max(
        {doubt[i - std::min(i, margin)], doubt[i], doubt[std::min(i + margin, places - 1)]});
    local[i] = i > 0 && at[i] == at[i - 1] ? local[i - 1]
                                           : std::max(std::sqrt(square * sample.y_unit), least);
  }
  return local;
}

// ln variance = offset + slope · level
struct LevelModel {
  double offset;
  double slope;
  double evidence;  // for the slope, as a χ²
};

// By Fisher scoring under the gamma law. The levels have mean 0 and variance 1.
LevelModel fit_to_levels(Values level, Values square, double shape) {
  constexpr double kLargestRatio = 6;
  const auto count = static_cast<double>(level.size());
  LevelModel model{std::log(std::reduce(square.begin(), square.end()) / count), 0, 0};
  for (int round = 0; round < 8; ++round) {
    double mean = 0, tilt = 0, dispersion = 0;
    for (std::size_t k = 0; k < level.size(); ++k) {
      const double ratio = square[k] * simd::exp(-model.offset - model.slope * level[k]);
      const double score = std::min(ratio, kLargestRatio) - 1;
      mean += score / count;
      tilt += score * level[k] / count;
      dispersion += (ratio - 1) * (ratio - 1) / count;
    }
    model.offset += mean;
    model.slope += 0.8 * tilt;
    model.evidence = model.slope * model.slope * count / std::max(dispersion, 1 / shape);
    if (model.evidence < 1) break;
  }
  return model;
}

// Counts, prices and concentrations are noisier where they are higher. One slope shows on far fewer
// points than the same changes do along x.
std::vector<double> size_by_level(const Series& series, const Residuals& residuals,
                                  const SizeModel& size, const Bins& bins) {
  constexpr double kClear = 6;
  constexpr std::size_t kFewestBins = 5;
  std::vector<double> fit(series.size());
  std::size_t sound =
      std::find(residuals.aside.begin(), residuals.aside.end(), 0) - residuals.aside.begin();
  for (std::size_t i = 0; i < fit.size(); ++i) {
    if (residuals.aside[i] == 0) sound = i;
    fit[i] = fit_at(series, residuals, size, sound);
  }
  std::vector<double> level, square;
  level.reserve(bins.square.size());
  square.reserve(bins.square.size());
  for (std::size_t bin = 0; bin < bins.square.size(); ++bin) {
    if (std::isnan(bins.square[bin])) continue;
    level.push_back(std::reduce(&fit[bin * bins.width], &fit[bin * bins.width] + bins.width) /
                    bins.width);
    square.push_back(bins.square[bin]);
  }
  if (level.size() < kFewestBins) return {};
  const SampleMoments levels = sample_moments(level);
  const double unit = std::sqrt(levels.variance);
  if (!(unit > 0.3 * size.sd)) return {};  // the fit's own errors
  for (double& value : level) value = (value - levels.mean) / unit;
  const LevelModel model = fit_to_levels(level, square, bins.shape());
  if (!(model.evidence > kClear)) return {};
  const Range seen = range_of(level);
  for (double& value : fit) {
    const double within = std::clamp((value - levels.mean) / unit, seen.low, seen.high);
    value = std::max(simd::exp((model.offset + model.slope * within) / 2), size.least);
  }
  return fit;
}

double log_likelihood(const Bins& bins, Values sd) {
  double sum = 0;
  for (std::size_t bin = 0; bin < bins.square.size(); ++bin) {
    const double variance = sd[bin * bins.width + 1] * sd[bin * bins.width + 2];
    if (!std::isnan(bins.square[bin])) sum -= bins.square[bin] / variance + std::log(variance);
  }
  return bins.shape() * sum;
}

}  // namespace

std::vector<double> find_local_size(const Series& series, const Residuals& residuals,
                                    const SizeModel& size, double phi, int threads) {
  constexpr std::size_t kFewestPlaces = 24;
  constexpr std::size_t kLongestShort = 600;
  // In log-likelihood, for the freedom of the fit along x
  constexpr double kPriceOfShape = 1;
  if (series.size() < kFewestPlaces) return {};
  const Bins bins = bin_squares(series, residuals, size, phi, threads);
  const auto matters = [](const std::vector<double>& sd) {
    return ratio_of_sizes(sd) > kLeastSizeRatio;
  };
  // On a short series a closer look is cheap, and a size that goes unseen makes a jagged curve.
  const bool is_short = series.size() <= kLongestShort && !bins.of_bends;
  std::vector<double> along, by_level;
  if (varies(bins, is_short ? 4 : 13)) along = size_along_x(series, bins, size.least, threads);
  if (is_short) by_level = size_by_level(series, residuals, size, bins);
  checkpoint();
  if (!matters(by_level)) return matters(along) ? std::move(along) : std::vector<double>();
  const bool along_wins = matters(along) && log_likelihood(bins, along) >
                                                log_likelihood(bins, by_level) + kPriceOfShape;
  return along_wins ? along : by_level;
}

}  // namespace locbayes::recognise
