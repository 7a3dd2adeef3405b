// How the errors of a fitted curve go together along x. The error is taken for sd(x) Z(u(x)), where
// Z is a smooth stationary Gaussian process, and u counts correlation lengths.
#pragma once

#include <cstdint>
#include <vector>

#include "fit/noise_estimate.hpp"

namespace locbayes {

/// The level of the pointwise band that holds a whole smooth Gaussian process with the probability
/// `level`, by the tube formula. `length` is ∫ sd(Z′) dx, where Z is the standardised process. For
/// a smoother with d degrees of freedom it is about 2 d.
double tube_level(double level, double length);

/// Every `x` rises and lies inside the data. Results are in the sample's unit of y.
class CurveErrors {
 public:
  /// The arguments must outlive this.
  CurveErrors(const FittedFunction& function, const Sample& sample, const NoiseEstimate& noise,
              int threads);

  /// `count` curves from the posterior, one after the other. A curve depends on the seed and on its
  /// number, and not on `x` or `count`.
  std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed) const;
  std::vector<double> derivative_sd(Values x, int order) const;
  /// The level of the pointwise band that holds the whole curve with the probability `level`.
  double pointwise_level(double level) const;

 private:
  const FittedFunction& function_;
  const Sample& sample_;
  const NoiseEstimate& noise_;
  int threads_;
};

}  // namespace locbayes
