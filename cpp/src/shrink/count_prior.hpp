#pragma once

#include <string>

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Fits a prior to checked counts. `covariates` may be empty.
CountPrior fit_count_prior(CountModel model, Values events, Values exposure, Values covariates,
                           std::string family);

}  // namespace locbayes::shrinkage
