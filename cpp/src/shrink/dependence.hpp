// True values whose size follows their standard error: θ = target + stretch(se) · (a draw).
#pragma once

#include <vector>

#include "locbayes/shrink.hpp"
#include "shrink/families.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// `prior` has been fitted to `sample`, which summarises the rows x and se. If they clearly depend
/// on each other, replaces it with the automatic fit under the best power of se, and returns how
/// far that moves its target.
double allow_for_dependence(std::vector<double> x, std::vector<double> se, Values inverse_df,
                            const WeightedPoints& sample, Centring centring, Prior& prior);

}  // namespace locbayes::shrinkage
