#pragma once

#include <optional>
#include <vector>

#include "noise/law.hpp"
#include "smooth/curve/search/gaussian_fit.hpp"

namespace locbayes::curve {

/// As `SharpEdgeFit`, with the Gaussian fit that came first.
struct BoundedCurve {
  TilingPosterior tiled;
  TilingPosterior gaussian;
  double scale;
  std::vector<std::size_t> outliers;
  std::optional<double> scale_if_blurred;
};

BoundedCurve fit_bounded(CurveProblem& problem, const Edge& edge);

}  // namespace locbayes::curve
