// The factor by which the noise's variance drifts along x, or from place to place.
#pragma once

#include <memory>

#include "data/sample.hpp"
#include "fit/auto/variance_function.hpp"
#include "locbayes/regress.hpp"

namespace locbayes::automatic {

struct SlowFactor {
  /// Of the factor, or null if it is 1.
  std::shared_ptr<const Fit> logarithm;
  /// As for `VarianceFit`.
  double gain = 0;

  /// `x` holds the coordinates of each of `count` points in turn.
  std::vector<double> at(Values x, std::size_t count) const;
};

/// The residuals are in the order of the sample's rows, but for that within ties.
SlowFactor fit_slow_factor(const WeightedSquares& residuals, const Sample& sample, int threads);

}  // namespace locbayes::automatic
