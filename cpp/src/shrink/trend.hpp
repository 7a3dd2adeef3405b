// The regression of a prior's centre on covariates.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"
#include "shrink/families.hpp"

namespace locbayes::shrinkage {

constexpr std::size_t kMostCovariates = 500;

void check_covariates(Values covariates, std::size_t rows);

/// Fits the trend to rows x with their errors, as summarise() takes them, and takes it out of x.
/// Counts its independent columns into `centring`. Unless `normal_only`, rows are weighted as a
/// scale mixture would weigh them where that fits better, so that a few wild rows do not tilt it.
PriorTrend remove_trend(std::vector<double>& x, Values se, Values inverse_df, Values covariates,
                        bool normal_only, Centring& centring);

/// Adds the trend to each row's centre, and returns its standard error there.
std::vector<double> add_trend(const PriorTrend& trend, Values covariates,
                              std::vector<double>& centre);

}  // namespace locbayes::shrinkage
