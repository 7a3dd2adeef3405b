// The marginal likelihood of counts under a beta or gamma prior, and the prior that fits them.
#pragma once

#include <utility>
#include <vector>

#include "locbayes/shrink_counts.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Whether a row says anything about its rate.
inline bool is_informative(double events, double exposure) { return events >= 0 && exposure > 0; }

class CountLikelihood {
 public:
  CountLikelihood(CountModel model, Values events, Values exposure);

  double at(const PseudoCounts& prior) const;
  CountPrior fit() const;

 private:
  using Tally = std::vector<std::pair<double, double>>;  // distinct values, and how often

  PseudoCounts prior_at(double level, double spread) const;
  double information(const PseudoCounts& prior) const;

  CountModel model_;
  // The beta-binomial likelihood is a sum over each column alone, so few terms stand for all rows.
  Tally events_, failures_, exposures_;
  std::vector<double> events_by_exposure_;
  double rows_ = 0, total_events_ = 0, total_exposure_ = 0, constant_ = 0;
};

}  // namespace locbayes::shrinkage
