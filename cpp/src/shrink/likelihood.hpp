// The density of measurements when θ follows a mixture.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"
#include "shrink/weighted_points.hpp"
#include "support/buffer.hpp"

namespace locbayes::shrinkage {

/// At the best weights, smaller entries add under this much a component to the mean log density.
constexpr double kNegligibleDensity = 1e-10;

/// The density of each point under each component, with each point's largest scaled to 1.
class ComponentDensities {
 public:
  ComponentDensities(const Measurements& points, const PriorMixture& components);

  std::size_t points() const { return log_scale_.size(); }
  const double* column(std::size_t component) const { return &densities_[component * points()]; }

  /// Σ count · ln(density), given each point's mixture of its scaled densities.
  double log_likelihood(Values mixed, Values count) const;

 private:
  Buffer<double> densities_;
  std::vector<double> log_scale_;
};

/// What a mixture makes of each point.
struct PointPosteriors {
  std::vector<double> mean;  // of θ, or for counts of the rate
  std::vector<double> log_density;
  /// E[1 / (variance + sd²)] under normal components: least squares with these weights is a step of
  /// EM. Not for counts.
  std::vector<double> precision;
};

PointPosteriors apply_mixture(const PriorMixture& mixture, const Measurements& points);

double log_likelihood(const WeightedPoints& sample, const PriorMixture& mixture);

}  // namespace locbayes::shrinkage
