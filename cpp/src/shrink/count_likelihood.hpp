// The probability of counts under the components of a prior. likelihood.hpp is the way in.
#pragma once

#include "locbayes/shrink.hpp"
#include "shrink/measurements.hpp"

namespace locbayes::shrinkage {

/// As `ComponentDensities` holds them, without the factor that no prior touches.
void fill_count_columns(const Measurements& rows, const PriorMixture& components, double* densities,
                        double* log_scale);

/// Writes each row's posterior mean rate and its log probability, without that factor.
void mix_counts(const PriorMixture& mixture, const Measurements& rows, double* mean,
                double* log_density);

/// The sum of the logs of those factors.
double count_constants(const Measurements& rows);

}  // namespace locbayes::shrinkage
