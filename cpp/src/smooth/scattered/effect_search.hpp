#pragma once

#include <vector>

#include "smooth/scattered/spectrum.hpp"

namespace locbayes::scattered {

/// Effects that are not among `effects`, and that clearly show in the weighted residuals.
std::vector<Effect> find_effects(const std::vector<Effect>& effects, const PointSet& locations,
                                 const double* weight, const double* residual);

}  // namespace locbayes::scattered
