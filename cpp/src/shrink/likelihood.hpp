// The density of observations x ~ N(θ, variance) when θ follows a mixture.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"
#include "shrink/weighted_points.hpp"
#include "support/buffer.hpp"

namespace locbayes::shrinkage {

/// The density of each point under each component, with each point's largest scaled to 1.
class ComponentDensities {
 public:
  ComponentDensities(Values x, Values variance, const PriorMixture& components);

  std::size_t points() const { return log_scale_.size(); }
  const double* column(std::size_t component) const { return &densities_[component * points()]; }

  /// Σ count · ln(density), given each point's mixture of its scaled densities.
  double log_likelihood(Values mixed, Values count) const;

 private:
  Buffer<double> densities_;
  std::vector<double> log_scale_;
};

/// Writes each point's posterior mean and log density.
void apply_mixture(const PriorMixture& mixture, Values x, Values variance, double* mean,
                   double* log_density);

double log_likelihood(const WeightedPoints& sample, const PriorMixture& mixture);

}  // namespace locbayes::shrinkage
