// Empirical Bayes for counts: the beta-binomial and gamma-Poisson models.
#pragma once

#include <optional>
#include <vector>

#include "locbayes/shrunk_rows.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

enum class CountModel { kBetaBinomial, kGammaPoisson };

/// A beta or gamma law, as the data that it is worth: `events` in `exposure`. That is
/// Beta(events, exposure - events), or the gamma law of that shape and rate.
struct PseudoCounts {
  double weight = 1;
  double events = 0;
  double exposure = 0;
};

struct CountPrior {
  CountModel model = CountModel::kBetaBinomial;
  /// The best fit, which gives the estimates.
  PseudoCounts best;
  /// The priors that the data allow, with their probabilities, which give the uncertainty.
  std::vector<PseudoCounts> plausible;
};

struct CountOptions {
  /// Empty: fitted to the data.
  std::optional<CountPrior> prior;
  /// 0: every core that the process may use.
  int threads = 0;
};

class ShrunkCounts : public ShrunkRows {
 public:
  /// `exposure` holds one value, or one per row. A row with none, or with a NaN, gets the prior.
  ShrunkCounts(CountModel model, Values events, Values exposure, const CountOptions& options);

  CountPrior prior;
  std::vector<double> events, exposure;  ///< copies of the data

 private:
  std::unique_ptr<shrinkage::RowLaw> row_law() const override;
};

/// successes ~ Binomial(trials, p), with p drawn from a beta law.
inline ShrunkCounts shrink_rates(Values successes, Values trials,
                                 const CountOptions& options = {}) {
  return {CountModel::kBetaBinomial, successes, trials, options};
}

/// counts ~ Poisson(exposure · rate), with the rate drawn from a gamma law.
inline ShrunkCounts shrink_counts(Values counts, Values exposure,
                                  const CountOptions& options = {}) {
  return {CountModel::kGammaPoisson, counts, exposure, options};
}

}  // namespace locbayes
