#pragma once

#include <vector>

#include "shape/signs.hpp"
#include "support/range.hpp"

namespace locbayes::shape {

/// Values at two or more points `x`, which rise. The weights are positive.
struct WeightedNodes {
  std::vector<double> x, y, weight;
};

/// The values nearest to y, in weighted least squares, whose polygon has these signs and stays
/// within the bounds.
std::vector<double> project(WeightedNodes nodes, Signs signs, const Range& bounds);

/// Those of the bounds at which a curve can be cut off and keep its bend.
inline Range harmless(Range bounds, Signs signs) {
  if (signs.bend > 0) bounds.high = kInfinity;
  if (signs.bend < 0) bounds.low = -kInfinity;
  return bounds;
}

}  // namespace locbayes::shape
