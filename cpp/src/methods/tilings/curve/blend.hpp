#pragma once

#include <vector>

#include "methods/tilings/curve/path.hpp"
#include "methods/tilings/tiles/series.hpp"

namespace locbayes::tilings {

/// Moves the path toward an ordinary smoothing spline, as far as that lowers Stein's estimate of
/// the risk. Such a spline beats tiles on a curve that is equally rough everywhere. The noise is
/// Gaussian with the given variance.
void blend_with_spline(const Series& series, double variance, Path& path, int threads);

}  // namespace locbayes::tilings
