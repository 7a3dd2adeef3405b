// The variances and rates of a structural model, at their posterior mode.
#pragma once

#include "structural/model.hpp"

namespace locbayes::structural {

/// About `wanted` rows, in runs all along a series, which show both its short lags and its long
/// ones.
std::vector<std::size_t> runs_of_rows(std::size_t rows, std::size_t wanted, std::size_t length);

/// First values, for innovations of this variance.
void start_parameters(Model& model, double variance);
void start_parameters(const Model& model, Cycle& cycle, double variance);

/// Multiplies every variance that is fitted.
void scale_variances(Model& model, double factor);

/// Fits the parameters that are not 0, and the lengths that are not exact. A long series is
/// thinned for this.
void fit_parameters(Model& model, Observations rows, int threads);

/// About the most that the log-likelihood could gain if the last cycle's length were free.
double gain_from_free_length(Model model, Observations rows);

}  // namespace locbayes::structural
