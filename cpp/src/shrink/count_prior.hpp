#pragma once

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Fits a beta or gamma prior to checked data.
CountPrior fit_count_prior(CountModel model, Values events, Values exposure);

}  // namespace locbayes::shrinkage
