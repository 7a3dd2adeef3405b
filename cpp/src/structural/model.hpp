// A structural time-series model, in continuous time:
//   y = level + cycles + autoregression + white noise,
//   d level = (slope + long-run slope) dt + random walk,   d slope = -damping slope dt + noise.
// A cycle is a sum of harmonics, whose coefficients drift. Time counts in steps.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/periods.hpp"
#include "locbayes/span.hpp"
#include "support/buffer.hpp"

namespace locbayes::structural {

struct Observation {
  double x = 0;
  double y = 0;
  /// The factors on the model's two white variances
  double white = 1;
  double counting = 0;
  /// The factor on every other variance, here and since the row before
  double volatility = 1;
  /// Variances that this row adds to its own noise, and to the level halfway from the row before
  double outlier = 0;
  double jump = 0;
};

/// By rising x
using Observations = Span<const Observation>;

struct Harmonic {
  int order;
  /// The prior variance of each of its two coefficients
  double variance;
  /// False if every reading falls on a zero of the sine.
  bool has_sine = true;
};

struct Cycle {
  Period period;
  bool is_exact = true;
  /// By rising order
  std::vector<Harmonic> harmonics{};
  /// In a step, a coefficient forgets the share `renewal` of itself, and gains the variance that
  /// makes up for that, and `drift` besides.
  double drift = 0;
  double renewal = 0;

  double drift_of(const Harmonic& harmonic) const;
  /// With what its drift adds, over so many steps
  double prior_variance(const Harmonic& harmonic, double steps) const;
};

/// The places in the state. Each harmonic's cosine and sine follow.
enum StateIndex { kLevel, kSlope, kLongRunSlope, kShared, kFirstHarmonic };

struct Model {
  /// In the units of x. Phases count from the origin.
  double origin = 0;
  double step = 1;
  /// The span of the data, in steps
  double steps = 1;

  double white = 0;
  double counting = 0;
  /// The autoregression's variance, and the rate at which it forgets
  double shared = 0;
  double shared_rate = 1;
  /// Adds to the rate: what outlasts a good part of the span is not noise, but trend.
  double least_shared_rate = 0;
  /// The variances that the level and the slope gain in a step
  double walk = 0;
  double slope = 0;
  double damping = 1;
  bool fits_damping = true;
  /// Prior variances. The readings have about the mean 0 and the variance 1.
  double first_level = 100;
  double long_run_slope = 0;
  std::vector<Cycle> cycles;
  /// Up to this order a harmonic stays even if it is weak, since it may drift.
  int low_orders = 6;

  /// Of the state, padded to whole vectors.
  std::size_t size() const;
  std::vector<double> prior_variances() const;
  double white_variance(const Observation& row) const {
    return row.volatility * white * row.white + counting * row.counting;
  }
};

/// Over some time, state → T state + noise, where T is diagonal but for the level's row.
struct Transition {
  explicit Transition(const Model& model);
  /// Does nothing if the time is as it was.
  void set(double steps) {
    if (steps > steps_ * (1 + 1e-9) || steps < steps_ * (1 - 1e-9)) compute(steps);
  }

  std::vector<double> diagonal;
  double level_by_slope = 0;
  double level_by_long_run = 0;
  /// Of the noise, which is independent but for the level's and the slope's
  std::vector<double> variance;
  double covariance = 0;

 private:
  void compute(double steps);

  const Model& model_;
  std::vector<double> drift_;
  double steps_ = -1;
};

/// A sum of some of the model's terms, or a derivative of it by x.
struct Terms {
  static constexpr unsigned kAllCycles = ~0U;

  bool trend = true;
  /// A bit for each cycle
  unsigned cycles = kAllCycles;
  bool shared = false;
  /// At most 1 if there is a trend.
  int order = 0;

  bool operator==(const Terms& other) const {
    return trend == other.trend && cycles == other.cycles && shared == other.shared &&
           order == other.order;
  }
};

constexpr Terms kCurve{};
constexpr Terms kTrend{true, 0};
constexpr Terms kCycles{false};
constexpr Terms kReading{true, Terms::kAllCycles, true};

/// For each x in turn, the `model.size()` factors on the state that give the terms there.
Buffer<double> loadings(const Model& model, Values x, const Terms& terms);
Buffer<double> loadings(const Model& model, Observations rows, const Terms& terms = kReading);

double clock_time(const Clock& clock, double x);
/// The angle by which the cycle has turned since the origin
double phase(const Period& period, double origin, double x);

}  // namespace locbayes::structural
