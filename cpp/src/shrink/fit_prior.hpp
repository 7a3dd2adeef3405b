#pragma once

#include <string>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Fits a prior to checked data, in the caller's units. `toward` and `covariates` may be empty.
Prior fit_prior(Values x, Values se, Values toward, Values covariates, const std::string& family);

/// Refuses a row that lies too many units from its centre for its square to be taken.
void check_distance(double scaled_x);

}  // namespace locbayes::shrinkage
