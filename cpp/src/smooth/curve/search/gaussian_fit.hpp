// The Gaussian fit by Tilings, on which every other builds.
#pragma once

#include <vector>

#include "locbayes/methods.hpp"
#include "smooth/curve/search/distinct_x.hpp"
#include "smooth/curve/search/gaussian_tiles.hpp"
#include "smooth/curve/search/search.hpp"

namespace locbayes::curve {

/// What a Gaussian pass is for.
enum class FitPurpose {
  kRoughPilot,
  kPilot,
  kResult,  // it is also blended with a spline
};

struct GaussianFit {
  DistinctRows series;
  TilingPosterior tiled;
  double variance;
  double residual_variance;  // whether or not the variance was given
  bool noiseless;
};

/// Some rows, evenly spread, and a path's mean and standard deviation there.
struct Subsample {
  std::size_t stride;
  std::vector<double> y, weight, mean, sd;
};

struct CurveProblem {
  const Sample& sample;
  Tilings method;
  int threads;
  DistinctX distinct{sample, threads};

  /// Averages over tilings as if each row were f plus Gaussian noise of `variance` / weight. Unless
  /// that is `given`, it is only a start. Detail narrower than `min_width` adds to it.
  GaussianFit fit_gaussian(Values y, Values weight, double variance, bool given,
                           FitPurpose purpose);

  /// `y` and `weight` have one value for each row, though `weight` may be empty.
  Subsample subsample(const CubicPath& path, Values y, Values weight) const;
};

}  // namespace locbayes::curve
