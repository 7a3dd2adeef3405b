#pragma once

#include <string>

#include "locbayes/shrink.hpp"
#include "shrink/families.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

void check_family(const std::string& family);

/// Fills in the families and both mixtures of `prior`, for one family or for "auto". The
/// latter returns its penalty, in units of the log-likelihood.
double fit_mixtures(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior);

}  // namespace locbayes::shrinkage
