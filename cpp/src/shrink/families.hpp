// The families of priors. Each fits a sample that is measured from its target, or from its median.
#pragma once

#include "locbayes/shrink.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// How the centre of the prior comes about.
struct Centring {
  bool estimated = true;   // otherwise it is 0
  int slopes = 0;          // coefficients that were fitted to the same rows beforehand
  bool symmetric = false;  // "auto" then keeps to the families that are

  int parameters() const { return slopes + (estimated ? 1 : 0); }
};

struct FamilyFit {
  PriorMixture best, averaged;
  double centre = 0;
  double parameters = 0;  // the number that `best` fitted
};

/// For counts, this is one beta or gamma law.
FamilyFit fit_normal(const WeightedPoints& sample, Centring centring);
FamilyFit fit_point_normal(const WeightedPoints& sample, Centring centring);
/// These two search for their centre around `start`, for which the point-normal's centre serves.
FamilyFit fit_scale_mixture(const WeightedPoints& sample, Centring centring, double start);
FamilyFit fit_unimodal(const WeightedPoints& sample, Centring centring, double start);
FamilyFit fit_npmle(const WeightedPoints& sample, Centring centring);
/// Starts from the best fit of `fit_npmle`.
FamilyFit fit_two_clusters(const WeightedPoints& sample, const PriorMixture& grid);

/// The posterior law of the normal family's mean, after `slopes` other coefficients were fitted.
PriorMixture pooled_mean(const WeightedPoints& sample, int slopes);

/// Fits the weights of components that come with their pseudo-counts as weights.
FamilyFit fit_weights(const WeightedPoints& sample, PriorMixture components);

/// Σ 1 / (variance + sd²) would be the information about a centre if each row's component were
/// known. About this share of it is left.
constexpr double kShareKnown = 0.5;

/// The standard error of a component's variance, if its share of the rows were known.
double error_of_variance(const WeightedPoints& sample, const PriorComponent& part);

/// Allows for the error of a centre that the components of `fit.averaged` share.
void blur_centre(const WeightedPoints& sample, FamilyFit& fit);

/// The normal law with the weight, mean and variance of these.
PriorComponent merged(Span<const PriorComponent> parts);

/// Akaike's penalty is 1. Estimates follow the slope of the log density, which noise harms more.
constexpr double kPenaltyPerParameter = 1.5;

/// The log-likelihood, less that penalty for each parameter.
double score(const WeightedPoints& sample, const FamilyFit& fit);

}  // namespace locbayes::shrinkage
