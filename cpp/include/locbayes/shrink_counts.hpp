// Empirical Bayes for counts: binomial or Poisson, with a mixture of beta or gamma laws as prior.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/shrunk_rows.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

enum class CountModel { kBetaBinomial, kGammaPoisson };

/// How a prior's spread changes along its trend. Where the trend adds t to the link, a component
/// has the variance sd² · (g(0) / g(t))^(2 power) + (slope_sd · t)², with g the slope of the rate.
struct SpreadAlongTrend {
  double power = 0;     ///< 0 keeps the spread on the link's scale, and 1 on that of the rate
  double slope_sd = 0;  ///< rows follow the trend more or less closely
};

struct CountPrior {
  CountModel model = CountModel::kBetaBinomial;
  /// On the scale of the log-odds, or of the log. Each component stands for the beta or gamma law
  /// whose mean lies there, and which has sd² = 1/a + 1/b, or 1/shape.
  Prior on_link;
  /// The trend's last columns are so many powers of ln(exposure), held within these bounds.
  int exposure_degree = 0;
  double least_log_exposure = 0, most_log_exposure = 0;
  SpreadAlongTrend spread;

  /// The components of the best fit, with the means and sds of their rates.
  PriorMixture rates() const;
  double mean() const;
  double sd() const;
  /// The interval of the mean rate. Like the three above, it holds at the trend's origin.
  std::pair<double, double> mean_interval(double level = 0.95) const;
};

struct CountOptions {
  /// As in `ShrinkOptions`, with "beta" or "gamma" for "normal". An empty name is "auto".
  std::variant<std::string, CountPrior> prior = std::string("auto");
  /// 0: every core that the process may use.
  int threads = 0;
  /// An n × p matrix, row by row. The log-odds of the prior's mean, or its log, is linear in them.
  Values covariates{};
};

class ShrunkCounts : public ShrunkRows {
 public:
  /// `exposure` holds one value, or one per row. A row with none, or with a NaN, gets the prior.
  ShrunkCounts(CountModel model, Values events, Values exposure, const CountOptions& options);

  CountPrior prior;
  std::vector<double> events, exposure, covariates;  ///< copies of the data

 private:
  std::unique_ptr<shrinkage::RowLaw> row_law() const override;

  std::vector<double> centre_, centre_sd_;  // on the prior's scale
};

/// successes ~ Binomial(trials, p), with p drawn from a prior.
inline ShrunkCounts shrink_rates(Values successes, Values trials,
                                 const CountOptions& options = {}) {
  return {CountModel::kBetaBinomial, successes, trials, options};
}

/// counts ~ Poisson(exposure · rate), with the rate drawn from a prior.
inline ShrunkCounts shrink_counts(Values counts, Values exposure,
                                  const CountOptions& options = {}) {
  return {CountModel::kGammaPoisson, counts, exposure, options};
}

}  // namespace locbayes
