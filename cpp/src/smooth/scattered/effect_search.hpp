#pragma once

#include <vector>

#include "smooth/scattered/spectrum.hpp"

namespace locbayes::scattered {

/// Effects that are not among `effects`, and that clearly show in the weighted residuals.
std::vector<CosineEffect> find_effects(const std::vector<CosineEffect>& effects,
                                       const PointSet& locations, const double* weight,
                                       const double* residual);

}  // namespace locbayes::scattered
