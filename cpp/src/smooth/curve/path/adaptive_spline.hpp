#pragma once

#include <vector>

#include "smooth/curve/path/path.hpp"
#include "smooth/curve/tiles/average.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// Smooths the average between two breaks, and returns a segment for each of its nodes.
///
/// Every cut forgets that f is continuous, so the average has small steps and kinks. A spline
/// removes them. Its penalties follow the size of its own derivatives nearby, so it keeps whatever
/// stands out from the average's uncertainty, such as a cusp, and smooths away the rest.
Buffer<Segment> fit_adaptive_spline(Values x, Span<const AverageKnot> knots);

}  // namespace locbayes::curve
