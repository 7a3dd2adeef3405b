#pragma once

#include <vector>

namespace locbayes {

/// Over a run of points, with precisions for weights
struct ResidualSum {
  double weight;
  double residual;  // Σ w (y - f)
};

/// The squared bias that a fit with these degrees of freedom may be expected to have, summed over
/// the points and in variances of the noise. It is detail too faint to be drawn, which still shows
/// in the residuals as a whole. The bins are consecutive.
double expected_lack_of_fit(std::vector<ResidualSum> bins, double freedom);

}  // namespace locbayes
