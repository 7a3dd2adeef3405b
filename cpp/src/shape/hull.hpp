#pragma once

#include <optional>
#include <vector>

#include "fit/noise_estimate.hpp"
#include "shape/signs.hpp"

namespace locbayes::shape {

struct HullEstimate {
  std::vector<double> value;
  double variance = 0;  // on average over the readings
};

/// A concave ceiling lies above the hull of the readings, and a convex floor below it. For those,
/// this is the hull moved out by its expected distance from f, at points that rise within the data.
std::optional<HullEstimate> estimate_by_hull(const Sample& sample, const NoiseEstimate& noise,
                                             Signs signs, Values x);

}  // namespace locbayes::shape
