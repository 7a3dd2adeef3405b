#pragma once

#include <vector>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/jumps.hpp"

namespace locbayes::curve {

/// Joins the pieces of the path across each break that is no jump, and in the same way wherever
/// the spline swings far beyond its values at the points: by half their range, or by `most_swing`.
void join_pieces(Values x, const std::vector<Break>& breaks, double most_swing, CubicPath& path);

}  // namespace locbayes::curve
