// One tail of the standardised residuals, and the outliers beyond it.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "support/simd.hpp"

namespace locbayes::automatic {

/// Half of Johnson's S_U law: a residual of size e has the normal score asinh(length e / scale) /
/// length. That is Gaussian at the length 0, and else log-normal far out.
struct TailShape {
  double scale = 1;
  double length = 0;
  /// Residuals beyond this are more likely from another population than from the tail.
  double end = kInfinity;
  /// The log-likelihood by which some length above 0, or some outliers, beat the Gaussian.
  double evidence = 0;

  double normal_score(double size) const {
    return length > 0 ? std::asinh(length * size / scale) / length : size / scale;
  }
};

/// `sizes` are a fair sample of the residuals on one side, which has about `rows` in all. They
/// `are_amounts` if that side leads away from a bound at which the variance vanishes.
TailShape fit_tail(std::vector<double> sizes, std::size_t rows, bool are_amounts);

}  // namespace locbayes::automatic
