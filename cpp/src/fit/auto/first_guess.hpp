// The noise from neighbours alone. A guess errs on the high side, since a fit that has followed the
// noise leaves no trace of it.
#pragma once

#include <vector>

#include "data/series.hpp"
#include "fit/auto/variance_function.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::automatic {

struct FirstGuess {
  /// At weight 1. It is 0 if the readings show no noise.
  double variance = 0;
  /// The factor on that at each place, or empty if the noise is nowhere clearly larger.
  Buffer<double> factor;
};

/// Constant stretches inside the bounds are left out.
FirstGuess guess_variance(const Series& series, const Range& bounds, int threads);

struct ScaledVarianceFunction {
  VarianceFunction function;
  double scale;
};

/// Against the mean of the readings around each place.
ScaledVarianceFunction guess_by_level(const Series& series, const Range& bounds, double step);

struct FirstReadings {
  /// With the far ones drawn in, or empty if none is.
  Buffer<double> y;
  /// The guess's, if it stands.
  Buffer<double> factor;
  /// The places of readings that have their neighbours' level instead
  std::vector<std::size_t> spikes;
  bool is_winsorised = false;
};

/// What a first fit can safely follow, if the noise is additive and has about this variance.
FirstReadings first_readings(const Series& series, const Smoother& smoother, double variance,
                             const FirstGuess& guess, int threads);

/// Common spikes of one height, on a curve without other noise, are rare counts. This
/// gives their variance, and otherwise 0. `levelled` are the readings without them.
double variance_of_sole_events(const Series& series, const std::vector<std::size_t>& spikes,
                               Values levelled);

}  // namespace locbayes::automatic
