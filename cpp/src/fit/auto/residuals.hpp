#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "data/series.hpp"
#include "fit/auto/scaled_link.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::automatic {

/// Where a residual becomes large, in standard deviations
constexpr double kFar = 3;

/// What holds of the readings whatever the fit.
struct ReadingLimits {
  Range bounds;
  /// Those of the bounds that the readings come near.
  Range near;
  /// The step between the values that readings take, where that is coarse. Otherwise 0.
  double resolution = 0;
  /// At weight 1. Less would be lost in the resolution, or in rounding.
  double least_variance = 0;
};

/// A fit at each place of a series, and what it leaves of the readings.
class Residuals {
 public:
  /// `rows` stand in for the sample's. Both must outlive this.
  Residuals(const Sample& sample, const WeightedRows& rows, const ReadingLimits& support,
            int threads);

  std::size_t size() const { return series.size(); }

  /// Takes every `stride`-th row of the smoother's last fit, in which the `outliers` had no part.
  void read(const Smoother& smoother, const ScaledLink& link, std::size_t stride);
  /// Brings the derived arrays up to date.
  void standardise();
  /// Marks the readings that stand alone. Where the fit has run after one, its neighbours' level
  /// takes the fit's place.
  void find_isolated();

  const Sample& sample;
  const Series series;
  const ReadingLimits support;
  const int threads;

  Buffer<double> f;
  Buffer<double> f_sd;
  /// The noise's variance at a row's own weight is factor · by_level(f).
  Buffer<double> factor;
  VarianceFunction by_level;
  /// 0 in a constant stretch, and else 1
  Buffer<double> is_varying;
  Buffer<std::uint8_t> is_isolated;
  /// 1 where some fit has missed the reading and its neighbours by far
  Buffer<std::uint8_t> is_detail;
  /// Rising places
  std::vector<std::size_t> outliers;

  // Derived

  /// f, kept off the bounds by its own sd
  Buffer<double> level;
  Buffer<double> variance;
  /// y - f, over its standard deviation
  Buffer<double> pearson;
  /// Falls from 1 to 0 near a bound, where the noise consists of rare events.
  Buffer<double> normality;
  /// How much the row tells of the noise, from 0 to 1
  Buffer<double> reliability;

 private:
  /// A fit that has run after a reading or two, to where the noise is far smaller, could never
  /// leave them. So the level around them takes its place.
  void fill_notches();

  bool are_held_out_ = false;
  Buffer<double> is_held_out_;  // 1 where f owes nothing to the row's own reading, and else 0
  Buffer<double> held_out_sd_;  // f_sd when the row was last set aside
  Buffer<double> bias_;         // the sd of the error that a cliff may add
};

/// Calls `take` on a few thousand places, each with a chance in proportion to its weight.
template <class Take>
void sample_by_weight(Values weight, Take take) {
  constexpr double kMost = 4096;
  const std::size_t stride = 1 + weight.size() / 65536;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < weight.size(); i += stride) {
    sum += weight[i];
    squares += weight[i] * weight[i];
  }
  const double step = std::max(0.5 * squares / sum, sum / kMost);
  const bool takes_all = step > sum / kMost;
  double held = step / 2;
  for (std::size_t i = 0; i < weight.size() && sum > 0; i += stride) {
    const double whole = weight[i] > step / 2 ? step : 0;
    held += takes_all ? whole : std::min(weight[i], step);
    if (held < step) continue;
    held -= step;
    take(i);
  }
}

}  // namespace locbayes::automatic
