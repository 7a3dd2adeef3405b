#pragma once

#include <optional>
#include <vector>

#include "noise/law.hpp"
#include "smooth/curve/search/job.hpp"

namespace locbayes::curve {

/// As `SharpEdgeFit`, with the Gaussian fit that came first.
struct BoundedCurve {
  Tiled tiled;
  Tiled gaussian;
  double scale;
  std::vector<std::size_t> outliers;
  std::optional<double> scale_if_blurred;
};

BoundedCurve fit_bounded(Job& job, const Edge& edge);

}  // namespace locbayes::curve
