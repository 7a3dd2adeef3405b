#pragma once

#include "shrink/mixture_posterior.hpp"
#include "shrink/row_law.hpp"

namespace locbayes::shrinkage {

/// The values with probability `tail` beyond them. A normal law's lie `score` sd from its mean.
Ends equal_tails(const MixturePosterior& posterior, double tail, double score);

}  // namespace locbayes::shrinkage
