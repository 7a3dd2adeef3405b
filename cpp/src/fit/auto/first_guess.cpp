#include "fit/auto/first_guess.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/auto/atoms.hpp"
#include "fit/auto/tuning.hpp"
#include "noise/differences.hpp"
#include "noise/spikes.hpp"
#include "noise/tails.hpp"
#include "support/join.hpp"
#include "support/parallel.hpp"
#include "support/pool.hpp"
#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

constexpr double kMedianSquare = 0.455;  // of a standard normal variable
constexpr int kAround = 3;
constexpr std::size_t kBlock = 1024;

// Noise is as large in fourth differences as in second ones, and a resolved curve far smaller.
LOCBAYES_VECTORISED void keep_rough(const double* second, Span<double> squares) {
  constexpr double kGain = 70.0 / 6;  // in variance, from second differences to fourth
  constexpr double kLeastShare = 0.55;
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < squares.size(); ++i) {
    const double* here = second + i;
    double low = 0;
    double high = 0;
    LOCBAYES_UNROLL
    for (int k = 1 - kAround; k < kAround; ++k) {
      const double fourth = here[k - 1] - 2 * here[k] + here[k + 1];
      low += here[k] * here[k];
      high += fourth * fourth;
    }
    squares[i] = high > kLeastShare * kGain * low ? here[0] * here[0] : 0;
  }
}

// The squared second differences from the place `first` on, or 0 where they do not look like noise.
// There are at most `kBlock`, and none is at an end.
void rough_squares(const Series& series, std::size_t first, Span<double> squares) {
  std::array<double, kBlock + kAround + kAround> second;
  std::fill_n(second.begin(), kAround, 0.0);
  std::fill_n(&second[kAround + squares.size()], kAround, 0.0);
  const std::size_t before = std::min<std::size_t>(first - 1, kAround);
  const std::size_t last = std::min(first + squares.size() + kAround, series.size() - 1);
  second_differences(series, first - before, 1, {&second[kAround - before], last - first + before});
  keep_rough(&second[kAround], squares);
}

// Visits about `wanted` places, or more if too few of those look like noise.
template <class Visit>
void for_some_rough(const Series& series, std::size_t wanted, Visit visit) {
  constexpr std::size_t kRun = 32;
  std::array<double, kRun> squares;
  std::size_t found = 0;
  const std::size_t stride = 1 + series.size() / wanted;
  for (std::size_t phase = 0; phase < stride && found < wanted / 16; ++phase) {
    for (std::size_t first = 1 + phase * kRun; first + 1 < series.size(); first += stride * kRun) {
      const std::size_t count = std::min(kRun, series.size() - 1 - first);
      rough_squares(series, first, {squares.data(), count});
      for (std::size_t k = 0; k < count; ++k) {
        if (squares[k] == 0) continue;
        visit(first + k, squares[k]);
        ++found;
      }
    }
  }
}

struct NoisyWindow {
  std::size_t first;
  double factor;
};

constexpr std::size_t kWindow = 16;

// Windows overlap by half, and the last ends with the series.
void find_noisy_windows(const Series& series, double variance, std::size_t from, std::size_t to,
                        Buffer<NoisyWindow>& found) {
  constexpr int kFewest = 7;  // large differences: more than two outliers make
  // In variance. Among more windows, chance goes farther.
  const double least = tuning::kLeastWindowFactor + 3 * std::log(1 + series.size() / 1000.0);
  constexpr double kQuartileSquare = 0.1;
  const double large = least * kMedianSquare * variance;
  std::array<double, kBlock> squares;
  std::vector<double> positive;
  for (std::size_t start = std::max<std::size_t>(from, 1);
       start < to && start + kWindow / 2 < series.size(); start += kBlock - kWindow) {
    const std::size_t count = std::min(kBlock, series.size() - 1 - start);
    rough_squares(series, start, {squares.data(), count});
    for (std::size_t k = 0; k < std::min({count, kBlock - kWindow, to - start}); k += kWindow / 2) {
      const std::size_t length = std::min(kWindow, count);
      const std::size_t first = std::min(k, count - length);
      const Values window(&squares[first], length);
      int larger = 0;
      for (const double square : window) larger += square > large ? 1 : 0;
      if (larger < kFewest) continue;
      positive.clear();
      std::copy_if(window.begin(), window.end(), std::back_inserter(positive),
                   [](double square) { return square > 0; });
      const double factor = select_median(positive) / kMedianSquare / variance;
      // Three outliers spoil half the differences of a window, but not its lower quartile.
      const double low = select_quantile(positive, 0.25) / kQuartileSquare / variance;
      if (factor > least && 3 * low > least) found.push_back({start + first, factor});
    }
  }
}

// Peaks, unlike noise, put neighbours far out on one side. This tests Σ d d' against its own
// spread, where d is what winsorising takes off.
bool far_readings_cluster(Values y, Values winsorised) {
  double squares = 0x1p-1000;
  double products = 0;
  double spread = 0;
  double before = 0;
  double largest = 0x1p-500;
  double mean = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    largest = std::max(largest, std::abs(y[i] - winsorised[i]));
    mean += (y[i] - winsorised[i]) / y.size();
  }
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double d = (y[i] - winsorised[i] - mean) / largest;
    squares += d * d;
    products += d * before;
    spread += std::pow(d * before, 2);
    before = d;
  }
  return products > tuning::kPeakCorrelation * squares && products > 2 * std::sqrt(spread);
}

}  // namespace

FirstGuess guess_variance(const Series& series, const Range& bounds, int threads) {
  if (count_turns(series.y, 2) < 2) return {};
  std::vector<double> squares;
  for_some_rough(series, 2048, [&](std::size_t i, double square) {
    if (!touches_constant_stretch(series.y, i, bounds)) squares.push_back(square);
  });
  if (squares.empty()) return {};
  FirstGuess guess{select_median(squares) / kMedianSquare, {}};
  const Buffer<NoisyWindow> windows = collect<NoisyWindow>(
      series.size(), threads, [&](std::size_t first, std::size_t last, Buffer<NoisyWindow>& found) {
        find_noisy_windows(series, guess.variance, first, last, found);
      });
  for (const auto [first, factor] : windows) {
    guess.factor.resize(series.size(), 1);
    for (std::size_t i = first - 1; i < std::min(first + kWindow + 1, series.size()); ++i) {
      guess.factor[i] = std::max(guess.factor[i], factor);
    }
  }
  return guess;
}

ScaledVarianceFunction guess_by_level(const Series& series, const Range& bounds, double step) {
  constexpr std::size_t kRadius = 4;
  constexpr double kDispersion = 6;  // of squares that overlap
  std::vector<double> square, level;
  for_some_rough(series, 4096, [&](std::size_t i, double own) {
    Pool around;
    for (std::size_t k = i - std::min(i, kRadius); k < std::min(i + kRadius + 1, series.size());
         ++k) {
      around.add(series.y[k], series.weight_at(k));
    }
    if (around.mean <= bounds.low || around.mean >= bounds.high) return;
    square.push_back(own);
    level.push_back(around.mean);
  });
  if (square.empty()) return {{}, 0};
  const std::vector<double> ones(square.size(), 1);
  const VarianceFunction function =
      fit_variance_function({square, ones, kDispersion}, level, bounds, step).function;
  for (std::size_t k = 0; k < square.size(); ++k) square[k] /= function(level[k]);
  const double mean = std::reduce(square.begin(), square.end()) / square.size();
  return {function, std::min(mean, 1.5 * select_median(square) / kMedianSquare)};
}

FirstReadings first_readings(const Series& series, const Smoother& smoother, double variance,
                             const FirstGuess& guess, int threads) {
  const std::size_t count = series.size();
  FirstReadings first{{}, guess.factor, {}};
  Buffer<double> precision(first.factor.size());
  for (std::size_t i = 0; i < precision.size(); ++i)
    precision[i] = series.weight_at(i) / first.factor[i];
  const auto winsorised = [&](Values weight) {
    Buffer<double> in_order(weight.begin(), weight.end());
    if (!weight.empty()) series.restore_order(in_order);
    const Buffer<double> drawn_in = smoother.winsorised({{smoother.rows().y, in_order}, variance});
    Buffer<double> y(count);
    for (std::size_t i = 0; i < count; ++i) y[i] = drawn_in[series.row(i)];
    return y;
  };
  if (smoother.holds_rows_out()) {
    if (guess.variance > 0) first.y = winsorised(series.weight);
    if (std::equal(first.y.begin(), first.y.end(), series.y.begin())) first.y.clear();
    return first;
  }

  const Values weight = precision.empty() ? series.weight : Values(precision);
  std::vector<Spike> spikes = find_spikes(
      {series.x, series.y, weight}, {std::sqrt(variance), tuning::kLeastSpikeHeight}, threads);
  // Where readings stand alone often, several may do so side by side.
  first.is_winsorised = guess.variance > 0 && spikes.size() >= 3 + count / 200;
  if (first.is_winsorised || !first.factor.empty()) {
    Buffer<double> y = winsorised(series.weight);
    if (far_readings_cluster(series.y, y)) return {};
    if (first.is_winsorised) first.y = precision.empty() ? std::move(y) : winsorised(precision);
  }
  const double least = first.is_winsorised ? 0 : outlier_threshold(count);
  for (const Spike& spike : spikes) {
    if (std::abs(spike.height) < least) continue;
    if (first.y.empty()) first.y.assign(series.y.begin(), series.y.end());
    first.y[spike.place] = spike.level;
    first.spikes.push_back(spike.place);
  }
  return first;
}

double variance_of_sole_events(const Series& series, const std::vector<std::size_t>& spikes,
                               Values levelled) {
  if (spikes.size() < 10 + series.size() / 100) return 0;
  Buffer<double> rest;
  std::vector<double> heights;
  double squares = 0;
  auto spike = spikes.begin();
  for (std::size_t i = 0; i < series.size(); ++i) {
    if (spike == spikes.end() || *spike != i) {
      rest.push_back(series.y[i]);
      continue;
    }
    heights.push_back(series.y[i] - levelled[i]);
    squares += series.weight_at(i) * heights.back() * heights.back();
    ++spike;
  }
  const double low = select_quantile(heights, 0.1);
  const bool are_alike = select_quantile(heights, 0.7) - low < std::abs(low) / 20;
  return are_alike && count_turns(rest, spikes.size()) < spikes.size() ? squares / series.size()
                                                                       : 0;
}

}  // namespace locbayes::automatic
