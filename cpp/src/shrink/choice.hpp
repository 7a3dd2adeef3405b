#pragma once

#include <string>

#include "locbayes/shrink.hpp"
#include "shrink/families.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// `normal_name` is what the message calls the normal family.
void check_family(const std::string& family, const std::string& normal_name = "normal");

/// Refuses a fitted prior that is damaged, or is for another number of covariates.
void check_fitted(const Prior& prior, std::size_t columns);

/// The best normal prior, with a further component for each far outlier.
PriorMixture robust_normal(const WeightedPoints& sample, Centring centring);

/// Fills in the families and both mixtures of `prior`, for one family or for "auto". The
/// latter returns its penalty, in units of the log-likelihood.
double fit_mixtures(const WeightedPoints& sample, Centring centring, const std::string& family,
                    Prior& prior);

}  // namespace locbayes::shrinkage
