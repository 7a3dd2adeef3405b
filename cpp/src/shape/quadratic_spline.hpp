#pragma once

#include <vector>

#include "locbayes/span.hpp"
#include "shape/signs.hpp"

namespace locbayes::shape {

struct SplineKnot {
  double x, value, slope;
};

/// A polygon whose corners are rounded by parabolas between the midpoints of its sides. It rises,
/// falls and bends only as the polygon does, and goes on past its ends in straight lines.
class QuadraticSpline {
 public:
  /// The polygon has the `signs` but for rounding errors, which the derivatives are rid of.
  QuadraticSpline(Values x, Values y, Signs signs);

  /// The derivative of this order, or f for 0, at points that rise.
  void evaluate(Values x, int order, Span<double> out) const;

 private:
  std::vector<SplineKnot> knots_;
};

}  // namespace locbayes::shape
