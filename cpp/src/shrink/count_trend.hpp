// The regression of the log-odds of rates, or their log, on covariates and on the exposure.
#pragma once

#include <vector>

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"
#include "shrink/families.hpp"

namespace locbayes::shrinkage {

/// Fits the trend of `prior` to informative rows, with a curve in the exposure if `follow_exposure`
/// and the rows show one. Moves the prior's target, and returns each row's centre.
std::vector<double> fit_count_trend(Values events, Values exposure, Values covariates,
                                    bool follow_exposure, CountPrior& prior, Centring& centring);

}  // namespace locbayes::shrinkage
