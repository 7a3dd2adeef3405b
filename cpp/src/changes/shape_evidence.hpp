// Whether a short series has a step, has a kink, or is smooth.
#pragma once

#include <Eigen/Core>

namespace locbayes::changes {

/// Means over the bins on both sides of a cut, which lies at x = 0.
struct CutBins {
  Eigen::ArrayXd x;
  Eigen::ArrayXd y;
  Eigen::ArrayXd weight;
  /// The variance of white noise that is taken to be added to y.
  double least_variance;
};

/// The logarithm of each shape's evidence, over that of a polynomial of degree 3 or less.
struct SegmentEvidence {
  double step;
  double kink;
  /// The x of the most probable kink, which may lie beside the cut.
  double knot;
};

SegmentEvidence weigh_shapes(const CutBins& bins);

/// The mean square that a line on each side explains and one line does not, without weights.
double variance_explained(CutBins bins);

}  // namespace locbayes::changes
