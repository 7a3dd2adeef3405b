#pragma once

#include <vector>

#include "noise/law.hpp"
#include "smooth/curve/search/gaussian_fit.hpp"

namespace locbayes::curve {

/// How far a reading lies inside the noise's edge, given y - f. Both are in units of the scale.
LOCBAYES_INLINE double depth_inside(int side, double residual) {
  return side == 0 ? 1 - std::abs(residual) : side * residual;
}

/// The rows under noise with a sharp edge, on the scale on which that noise is additive. Under the
/// multiplicative law that is ln y, where the noise is exponential, of scale 1, and below f.
class EdgeRows {
 public:
  EdgeRows(const CurveProblem& problem, const Edge& edge);
  EdgeRows(const EdgeRows&) = delete;
  EdgeRows& operator=(const EdgeRows&) = delete;

  /// The noise's scale at a row.
  double scale_at(std::size_t row) const { return scale / std::sqrt(weights.values[row]); }

  /// Readings of f plus centred noise, without the long tail of a one-sided law, which would pass
  /// for outliers in a Gaussian fit. `rows` replaces `y`, and may be the result.
  Values centred(Values rows, Buffer<double>& storage, int threads) const;
  /// The variance that a Gaussian fit should assume for those, and the scale that a variance
  /// implies.
  double assumed_variance() const;
  double scale_of(double variance) const;

  Link link;
  /// 1 if the readings lie above f, -1 if below, and 0 if within `scale` on either side.
  int side;
  Values y;
  RowWeights weights;
  double scale = 1;
  bool scale_is_estimated;

 private:
  Buffer<double> logarithms_;
};

}  // namespace locbayes::curve
