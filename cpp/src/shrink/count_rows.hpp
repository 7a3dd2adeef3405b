// Counts, and their place on the scale of a prior.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"
#include "shrink/measurements.hpp"
#include "shrink/weighted_points.hpp"

namespace locbayes::shrinkage {

/// Whether a row says anything about its rate.
inline bool is_informative(double events, double exposure) { return events >= 0 && exposure > 0; }

/// All but the events hold one value, or one per row. The centres are log-odds, or logs.
struct CountRows {
  ErrorLaw law;
  Values events, exposure, centre{}, centre_sd{};
  const CountPrior* prior = nullptr;  // if its spread may change along its trend

  /// A row that is not informative becomes no events in no exposure.
  Measurement row(std::size_t i) const;
  Measurements slice(std::size_t first, std::size_t count) const;
  /// The log-odds or the log of a row's own rate, with half an event and half a failure added.
  double own_level(std::size_t i) const;
};

inline ErrorLaw law_of(CountModel model) {
  return model == CountModel::kBetaBinomial ? ErrorLaw::kBinomial : ErrorLaw::kPoisson;
}

/// Sets the row's widening and added variance, for a centre and a prior's target on the link's
/// scale.
void set_spread(Measurement& row, ErrorLaw law, SpreadAlongTrend spread, double centre,
                double target);

/// As for estimates, from informative rows.
WeightedPoints summarise(const CountRows& rows);

/// Writes the `prior.exposure_degree` further covariates of a row with this positive exposure.
void exposure_terms(const CountPrior& prior, double exposure, double* terms);

}  // namespace locbayes::shrinkage
