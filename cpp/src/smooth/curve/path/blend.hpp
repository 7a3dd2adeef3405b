#pragma once

#include <vector>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

/// Moves the path toward an ordinary smoothing spline, as far as that lowers Stein's estimate of
/// the risk. Such a spline beats tiles on a curve that is equally rough everywhere. The noise is
/// Gaussian with the given variance. Returns the factor that the band's variance needs, if it is to
/// hold the detail that both curves may have missed.
double blend_with_spline(const DistinctRows& series, double variance, CubicPath& path, int threads);

}  // namespace locbayes::curve
