// A finished fit to scattered points.
#pragma once

#include <algorithm>

#include "data/fitted_function.hpp"
#include "noise/link.hpp"
#include "smooth/scattered/forest.hpp"

namespace locbayes::scattered {

/// The extremes of the moments at the inputs that are no outliers.
struct FittedRange {
  Range values{kInfinity, -kInfinity};
  double within = 0;

  void add(double value, double its_within) {
    values = {std::min(values.low, value), std::max(values.high, value)};
    within = std::max(within, its_within);
  }
};

struct SurfaceParts {
  Tilings method;
  Space space;
  GaussianProcess process;
  double dispersion;  // at which the process's variance is taken
  Forest forest;
  Link link;
  double inflation;  // of the variance that the noise causes
  FittedRange fitted_range;
  /// The sample's points, and the moments there.
  Values inputs;
  PointMoments at_inputs;
};

std::unique_ptr<FittedFunction> make_surface(SurfaceParts parts);

}  // namespace locbayes::scattered
