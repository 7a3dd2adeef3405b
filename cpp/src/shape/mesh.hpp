#pragma once

#include <vector>

#include "data/fitted_function.hpp"

namespace locbayes::shape {

/// Maps the span of the data to [0, 1]. Halves keep the widest span finite.
struct UnitSpan {
  double first, last;

  double half() const { return last / 2 - first / 2; }
  std::vector<double> to_unit(Values x) const;
  std::vector<double> from_unit(Values u) const;
};

/// Nodes from 0 to 1, so close that the polygon through them follows the curve to well within its
/// error. Refinement stops once there are `most`.
std::vector<double> make_mesh(const FittedFunction& curve, const Sample& sample, std::size_t most,
                              int threads);

/// The readings' weights, each shared between the two nodes around it. One more reading is spread
/// evenly, so that nodes in a gap have some.
std::vector<double> node_weights(Values mesh, const Sample& sample);

}  // namespace locbayes::shape
