// The marginal likelihood of counts under a beta or gamma prior.
#pragma once

#include <vector>

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Whether a row says anything about its rate.
inline bool is_informative(double events, double exposure) { return events >= 0 && exposure > 0; }

/// Of the rows themselves, with every constant.
double log_likelihood(CountModel model, const PseudoCounts& prior, Values events, Values exposure);

/// Values with their weights.
struct Tally {
  std::vector<double> value, weight;
  std::vector<double> log_factorial;  // of each value, if they are counts
};

/// The log-likelihood is a sum over each column alone, so a few thousand terms stand for all rows,
/// to within about 1e-7 a row.
struct CountSummary {
  CountSummary(CountModel model, Values events, Values exposure);

  double log_likelihood(const PseudoCounts& prior) const;

  bool binomial;
  double rows = 0, total_events = 0, total_exposure = 0;
  Tally events, exposures;
  Tally failures;            // binomial only
  Tally events_by_exposure;  // Poisson only: the exposures, weighted by their events
};

}  // namespace locbayes::shrinkage
