// A cubic smoothing spline with penalties of its own on every interval.
#pragma once

#include <array>
#include <cstddef>

#include "support/simd.hpp"

namespace locbayes::curve {

/// f and its three derivatives just after a node.
using Jet = std::array<double, 4>;

/// The derivative of the given order, at `distance` from the node.
LOCBAYES_INLINE double follow(const Jet& jet, double distance, int order = 0) {
  double value = 0;
  for (int k = 3; k >= order; --k) value = jet[k] + value * (distance * (1.0 / (k - order + 1)));
  return value;
}

/// The spline minimises Σ precision (y - f)² + tension f'² + stiffness f''² + f'''² / slack.
struct SplineNode {
  double x;
  double y;
  double precision;
  double tension;
  double stiffness;
  double slack;  // for the interval after the node
};

/// Writes the spline's jet at each node, and its posterior variance there unless that is null.
void fit_spline(const SplineNode* nodes, std::size_t count, Jet* jets, double* variance);

}  // namespace locbayes::curve
