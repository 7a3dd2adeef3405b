#pragma once

#include "noise/law.hpp"
#include "smooth/curve/path/link.hpp"
#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

struct Steps {
  CubicPath path;
  /// The series with the points of long steps pooled, a few at a time. It spans the same x.
  Sample pooled;
};

/// A first pilot under an exponential family, on the link's scale: the step function on halved
/// blocks with the most exact likelihood, less a price for each step.
Steps fit_steps(const DistinctRows& series, const Law& law, Link link, int threads);

}  // namespace locbayes::curve
