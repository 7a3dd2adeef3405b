// Means of 2^j readings have second differences whose variance is flat in j under white noise.
// Under an autoregression it rises slowly and levels off. A curve adds a part that rises steeply,
// or that shows at a few j only. The estimate is a posterior mean over a grid of such models.
#include "fit/auto/dependence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "fit/auto/tuning.hpp"
#include "noise/differences.hpp"
#include "support/parallel.hpp"
#include "support/pool.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes::automatic {
namespace {

constexpr std::size_t kMostOctaves = 12;
constexpr std::size_t kFewestTies = 12;
constexpr double kScaleDoubt = 1.3;  // the factor by which the given fine variance may be off
using ByOctave = std::array<double, kMostOctaves>;

struct OctaveVariance {
  double variance;
  double freedom;
};

// It overlooks the few large differences that jumps and peaks make.
OctaveVariance variance_of_differences(const Series& series) {
  constexpr std::size_t kRuns = 32;
  constexpr std::size_t kRunLength = 128;
  constexpr double kMedianSquare = 0.455;
  constexpr double kCut = 6.25;
  constexpr double kTrimmedVariance = 0.9113;  // E[Z² | Z² < cut]
  constexpr double kFreedom = 0.3;             // for each difference: they overlap, and are trimmed
  const std::size_t count = series.size() - 2;
  std::vector<double> squares(std::min(count, kRuns * kRunLength));
  if (count == squares.size()) {
    second_differences(series, 1, 1, squares);
  } else {
    for (std::size_t run = 0; run < kRuns; ++run) {
      second_differences(series, 1 + run * (count - kRunLength) / (kRuns - 1), 1,
                         {&squares[run * kRunLength], kRunLength});
    }
  }
  for (double& square : squares) square *= square;
  const double cut = kCut * select_median(squares) / kMedianSquare;
  double sum = 0;
  double held = 0;
  for (const double square : squares) {
    sum += square <= cut ? square : 0;
    held += square <= cut ? 1 : 0;
  }
  return {sum / held / kTrimmedVariance, kFreedom * squares.size()};
}

std::vector<OctaveVariance> measure_octaves(const Series& series) {
  constexpr std::size_t kFewestMeans = 7;
  std::vector<OctaveVariance> octaves{variance_of_differences(series)};
  const std::size_t pairs = series.size() / 2;
  Buffer<double> x(pairs), y(pairs), weight(pairs);
  Values from_x = series.x, from_y = series.y, from_weight = series.weight;
  for (std::size_t count = pairs; count >= kFewestMeans && octaves.size() < kMostOctaves;
       count /= 2) {
    checkpoint();
    // An odd one out is dropped from the middle, so that the direction of x makes no difference.
    const std::size_t odd = from_x.size() % 2;
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = 2 * k + (2 * k >= count ? odd : 0);
      const double total = from_weight.empty() ? 2 : from_weight[i] + from_weight[i + 1];
      const double share = from_weight.empty() ? 0.5 : from_weight[i + 1] / total;
      x[k] = from_x[i] + share * (from_x[i + 1] - from_x[i]);
      y[k] = from_y[i] + share * (from_y[i + 1] - from_y[i]);
      weight[k] = total;
    }
    from_x = {x.data(), count}, from_y = {y.data(), count}, from_weight = {weight.data(), count};
    octaves.push_back(variance_of_differences({from_x, from_y, from_weight}));
  }
  return octaves;
}

// Under AR(1) of variance 1, a sum of k readings has the variance
// G(k) = k (1 + φ) / (1 - φ) - 2φ (1 - φ^k) / (1 - φ)², and a second difference of three sums of m
// has 15 G(m) - 6 G(2m) + G(3m), which is 6m under white noise.
ByOctave autoregression_by_octave(double phi) {
  ByOctave variance{};
  double power = phi;
  for (std::size_t j = 0; j < kMostOctaves; ++j, power *= power) {
    const double curved = 10 - power * (15 - power * (6 - power));
    variance[j] =
        (1 + phi) / (1 - phi) - 2 * phi * curved / ((1 - phi) * (1 - phi) * std::ldexp(6, j));
  }
  return variance;
}

// About ln² of the ratio to the model, over twice its variance. `doubt` adds to the latter.
double misfit(const OctaveVariance& octave, double model, double doubt) {
  const double gap = octave.variance - model;
  return gap * gap / (octave.variance * model * (4 / octave.freedom + 0.01 + doubt));
}

// The likelihood of a noise model, summed over the curves that might add to it
double likelihood(const std::vector<OctaveVariance>& octaves, const ByOctave& noise) {
  // From one octave to the next: a random walk, a rough curve, and a smooth one
  constexpr std::array kGrowth{4.0, 10.0, 32.0};
  const std::array prior{tuning::kWalkPrior, 0.25, 0.7};
  const std::array dispersion{tuning::kWalkDispersion, 1.0, 1.0};
  const auto cost_at = [&](std::size_t j, double curve, double unit, double doubt) {
    const double model = noise[j] + curve;
    const double share = curve / model;
    const double cost = misfit(octaves[j], model / unit, doubt * share * share);
    return octaves[j].variance * unit > model || share > 0.9
               ? std::min(cost, tuning::kDetailPenalty)
               : cost;
  };
  // A cycle rises as a smooth curve does, peaks, and then leaks less and less into each octave.
  ByOctave after_peak{};
  for (std::size_t peak = 0; peak < octaves.size(); ++peak) {
    double leak = 2 * octaves[peak].variance;
    for (std::size_t j = peak + 1; j < octaves.size(); ++j, leak /= tuning::kCycleDecay) {
      const double curve = std::clamp(octaves[j].variance - noise[j], 0.0, leak);
      after_peak[peak] += cost_at(j, curve, 1, 0);
    }
  }

  const std::size_t places = 2 * octaves.size() + 6;
  double sum = 0;
  for (std::size_t kind = 0; kind < kGrowth.size(); ++kind) {
    double start = kGrowth[kind];
    for (std::size_t place = 0; place < places; ++place, start /= std::sqrt(kGrowth[kind])) {
      double cost = 0;
      const double unit =
          std::clamp((1 + start) / octaves[0].variance, 1 / kScaleDoubt, kScaleDoubt);
      double as_cycle = kInfinity;
      double curve = start;
      for (std::size_t j = 0; j < octaves.size(); ++j, curve *= kGrowth[kind]) {
        cost += cost_at(j, curve, unit, dispersion[kind]);
        if (kind > 0 && curve > noise[j])
          as_cycle = std::min(as_cycle, cost + tuning::kCyclePenalty + after_peak[j]);
      }
      sum += prior[kind] / places * simd::exp(-std::min(cost, as_cycle));
    }
  }
  return sum;
}

}  // namespace

TieMeans::TieMeans(const Series& rows) : rows_(rows.size()) {
  Pool pool;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    pool.add(rows.y[i], rows.weight_at(i));
    if (i + 1 < rows.size() && rows.x[i + 1] == rows.x[i]) continue;
    x_.push_back(rows.x[i]);
    y_.push_back(pool.mean);
    weight_.push_back(pool.weight);
    pool = {};
  }
}

bool TieMeans::may_share_noise() const {
  return x_.size() >= kFewestTies && x_.size() * x_.size() >= rows_;
}

double fit_shared_noise(const TieMeans& means, double unit) {
  if (!means.may_share_noise()) return 1;
  const auto [variance, freedom] = variance_of_differences(means.series());
  // James and Stein's rule, on the logarithm
  const double excess = std::log(std::max(variance / unit, 1.0));
  const double chance = 2 * 2 / freedom + 0.02;
  // A few ties with very different means are more likely a curve that they barely resolve.
  const double most = std::pow(static_cast<double>(means.series().size()) / kFewestTies, 3);
  return excess * excess > chance ? std::min(std::exp(excess - chance / excess), most) : 1;
}

Dependence fit_autoregression(const Series& series, double fine) {
  constexpr std::size_t kFewestRows = 28;
  constexpr double kLeastLongRun = 1.25;
  constexpr double kFewestIndependent = 12;
  constexpr std::array kPhi{0.25, 0.4, 0.55, 0.68, 0.78, 0.85, 0.9, 0.94, 0.97, 0.99};
  // The autoregression's share of the variance
  constexpr std::array kShare{1.0, 0.85, 0.6, 0.35};
  if (series.size() < kFewestRows || !(fine > 0)) return {};
  std::vector<OctaveVariance> octaves = measure_octaves(series);
  // Sparse or long-tailed noise seems smaller than it is at the first octaves.
  const double least = std::clamp(octaves[0].variance / fine, 1 / kScaleDoubt, 1.0);
  for (OctaveVariance& octave : octaves) octave.variance = std::max(octave.variance / fine, least);

  ByOctave noise;
  noise.fill(1);
  const double white = likelihood(octaves, noise);
  double total = white + 0x1p-1000;
  double long_run = 0;
  double over_fine = 0;
  double correlation = 0;
  for (const double phi : kPhi) {
    const double own_long_run = (1 + phi) / (1 - phi);
    if (own_long_run * kFewestIndependent > series.size()) break;
    const ByOctave own = autoregression_by_octave(phi);
    for (const double share : kShare) {
      const double first = 1 + share * (own[0] - 1);
      double shortfall = 0;  // which no curve can make up
      for (std::size_t j = 0; j < octaves.size(); ++j) {
        noise[j] = (1 + share * (own[j] - 1)) / first;
        if (octaves[j].variance < noise[j] * least)
          shortfall += misfit(octaves[j], noise[j] * least, 0);
      }
      if (tuning::kAutoregressionOdds * simd::exp(-shortfall) < 0.03 * total) continue;
      const double prior = tuning::kAutoregressionOdds / kPhi.size() * (share == 1 ? 0.55 : 0.15);
      const double weight = prior * likelihood(octaves, noise);
      total += weight;
      long_run += weight * std::log((1 + share * (own_long_run - 1)) / first);
      over_fine -= weight * std::log(first);
      correlation += weight * share * phi;
    }
  }
  // Beneath a curve that hides it, an autoregression keeps its prior probability, and is ignored.
  const double share = std::clamp((1 - white / total - 0.3) / 0.4, 0.0, 1.0) / total;
  if (share * long_run < std::log(kLeastLongRun)) return {};
  return {share * correlation, std::exp(share * over_fine), std::exp(share * long_run)};
}

}  // namespace locbayes::automatic
