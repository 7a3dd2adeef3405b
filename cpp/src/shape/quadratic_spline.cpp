#include "shape/quadratic_spline.hpp"

#include <algorithm>

namespace locbayes::shape {

namespace {

double between(double value, double a, double b) {
  return std::clamp(value, std::min(a, b), std::max(a, b));
}

// Rounding must not undo the order of two knots, unless the curve turns between them.
double in_order(double value, const SplineKnot& from, const SplineKnot& to) {
  const bool turns = std::min(from.slope, to.slope) < 0 && std::max(from.slope, to.slope) > 0;
  return turns ? value : between(value, from.value, to.value);
}

// Two parabolas join two midpoints. They meet at the corner's x, with the slope of the chord.
SplineKnot join(const SplineKnot& from, const SplineKnot& to, double x) {
  const double share = (to.x - x) / (to.x - from.x);
  const double slope = between(from.slope + share * (to.slope - from.slope), from.slope, to.slope);
  return {x, in_order(from.value + (x - from.x) * (from.slope + slope) / 2, from, to), slope};
}

}  // namespace

QuadraticSpline::QuadraticSpline(Values x, Values y, Signs signs) {
  for (std::size_t i = 1; i < x.size(); ++i) {
    double slope = (y[i] - y[i - 1]) / (x[i] - x[i - 1]);
    if (signs.slope * slope < 0) slope = 0;
    if (i == 1) knots_.push_back({x[0], y[0], slope});
    if (signs.bend * (slope - knots_.back().slope) < 0) slope = knots_.back().slope;
    const SplineKnot middle{(x[i - 1] + x[i]) / 2, (y[i - 1] + y[i]) / 2, slope};
    if (i > 1) knots_.push_back(join(knots_.back(), middle, x[i - 1]));
    knots_.push_back(middle);
  }
  knots_.push_back({x[x.size() - 1], y[x.size() - 1], knots_.back().slope});
}

void QuadraticSpline::evaluate(Values x, int order, Span<double> out) const {
  std::size_t k = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    while (k + 1 < knots_.size() && knots_[k + 1].x <= x[i]) ++k;
    const SplineKnot& from = knots_[k];
    const double t = x[i] - from.x;
    const bool is_straight = t < 0 || k + 1 == knots_.size();
    const SplineKnot& to = is_straight ? from : knots_[k + 1];
    const double bend = is_straight ? 0 : (to.slope - from.slope) / (to.x - from.x);
    if (order == 0) {
      out[i] = from.value + t * (from.slope + t * bend / 2);
      if (!is_straight) out[i] = in_order(out[i], from, to);
    } else if (order == 1) {
      out[i] = between(from.slope + t * bend, from.slope, to.slope);
    } else {
      out[i] = order == 2 ? bend : 0;
    }
  }
}

}  // namespace locbayes::shape
