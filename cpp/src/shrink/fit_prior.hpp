#pragma once

#include <string>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// Fits a prior to checked data, in the caller's units. `toward` and `covariates` may be empty,
/// and one se may serve all rows.
Prior fit_prior(const NoisyRows& data, Values toward, Values covariates, const std::string& family);

/// Refuses a row that lies too many units from its centre for its square to be taken.
void check_distance(double scaled_x);

}  // namespace locbayes::shrinkage
