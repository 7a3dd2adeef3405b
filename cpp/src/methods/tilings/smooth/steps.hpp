#pragma once

#include "methods/tilings/curve/link.hpp"
#include "methods/tilings/curve/path.hpp"
#include "methods/tilings/tiles/series.hpp"
#include "noise/law.hpp"

namespace locbayes::tilings {

struct Steps {
  Path path;
  /// The series with the points of long steps pooled, a few at a time. It spans the same x.
  Sample pooled;
};

/// A first pilot under an exponential family, on the link's scale: the step function on halved
/// blocks with the most exact likelihood, less a price for each step.
Steps fit_steps(const Series& series, const Law& law, Link link, int threads);

}  // namespace locbayes::tilings
