// A finished fit to scattered points.
#pragma once

#include <algorithm>

#include "smooth/scattered/job.hpp"

namespace locbayes::scattered {

/// The extremes of the beliefs at the inputs that are no outliers.
struct Seen {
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
  Backdrop backdrop;
  double dispersion;  // at which the backdrop's variance is taken
  Forest forest;
  Range range;
  Output output;
  Seen seen;
  /// The sample's points, and the beliefs there.
  Values inputs;
  Beliefs at_inputs;
};

std::unique_ptr<FittedFunction> make_surface(SurfaceParts parts);

}  // namespace locbayes::scattered
