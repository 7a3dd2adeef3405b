#pragma once

#include <vector>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/average.hpp"
#include "smooth/curve/tiles/jumps.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// The curve through the average: smooth, except at the breaks.
CubicPath fit_path(Values x, Buffer<AverageKnot> knots, const std::vector<Break>& breaks,
                   int threads);

}  // namespace locbayes::curve
