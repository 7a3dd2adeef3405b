#pragma once

#include "shape/projection.hpp"

namespace locbayes::shape {

/// The convex polygon nearest to y in weighted least squares, which also `rises` if it is asked to.
std::vector<double> convex_regression(WeightedNodes nodes, bool rises);

}  // namespace locbayes::shape
