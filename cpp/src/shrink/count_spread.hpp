#pragma once

#include "locbayes/shrink_counts.hpp"
#include "shrink/families.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// Estimates how the spread of the rates changes along a fitted trend, which passes through
/// `target`, and sets each point's spread to match.
SpreadAlongTrend fit_spread(WeightedPoints& sample, Centring centring, double target);

}  // namespace locbayes::shrinkage
