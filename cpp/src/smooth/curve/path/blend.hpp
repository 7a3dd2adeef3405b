#pragma once

#include <vector>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

/// Moves the path toward an ordinary smoothing spline, as far as that lowers Stein's estimate of
/// the risk. Such a spline beats tiles on a curve that is equally rough everywhere. The noise is
/// Gaussian with the given variance.
void blend_with_spline(const DistinctRows& series, double variance, CubicPath& path, int threads);

}  // namespace locbayes::curve
