#include "locbayes/shrink_counts.hpp"

#include <algorithm>
#include <cmath>

#include "shrink/columns.hpp"
#include "shrink/count_law.hpp"
#include "shrink/count_likelihood.hpp"
#include "shrink/count_prior.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using shrinkage::at;

void check_counts(bool binomial, Values events, Values exposure) {
  // Beyond these the log-likelihood, a difference of huge terms, is too rough to maximise.
  constexpr double kMostEvents = 1e12;
  constexpr double kWidestExposure = 1e200;
  const char* events_name = binomial ? "successes" : "counts";
  const char* exposure_name = binomial ? "trials" : "exposure";
  require(!events.empty(), events_name, " is empty: give at least one count");
  shrinkage::check_length(exposure, exposure_name, events.size());
  for (std::size_t row = 0; row < events.size(); ++row) {
    const double k = events[row], n = at(exposure, row);
    if (k < 0 || k > kMostEvents) {
      refuse(events_name, " is ", k, " at row ", row, ": give a count from 0 to 1e12, or NaN");
    }
    if (n < 0 || n > (binomial ? kMostEvents : kWidestExposure) ||
        (n > 0 && n < 1 / kWidestExposure)) {
      refuse(exposure_name, " is ", n, " at row ", row, ": give 0, NaN, or a positive number ",
             binomial ? "up to 1e12" : "from 1e-200 to 1e200");
    }
    if (binomial ? k > n : k > 0 && n == 0) {
      refuse(events_name, " is ", k, " at row ", row, ", where ", exposure_name, " is ", n,
             ", which is impossible: check that row, and the order of the arguments");
    }
  }
}

// Counts may be fractions, as weighted ones are, but not the proportions themselves.
void check_not_proportions(Values successes, Values trials) {
  const auto above_one = [](double value) { return value > 1; };
  const auto is_fraction = [](double k) { return k > 0 && k < 1; };
  require(std::any_of(successes.begin(), successes.end(), above_one) ||
              std::none_of(successes.begin(), successes.end(), is_fraction) ||
              std::none_of(trials.begin(), trials.end(), above_one),
          "successes all lie between 0 and 1, as proportions do: multiply them by trials");
}

void check_prior(const CountPrior& prior, CountModel model) {
  require(prior.model == model,
          "prior was fitted to the other kind of count: pass a beta prior to "
          "shrink_rates, and a gamma prior to shrink_counts");
  const auto valid = [&](const PseudoCounts& law) {
    return law.weight >= 0 && law.events > 0 && std::isfinite(law.events + law.exposure) &&
           law.exposure > (model == CountModel::kBetaBinomial ? law.events : 0);
  };
  require(valid(prior.best) && !prior.plausible.empty() &&
              std::all_of(prior.plausible.begin(), prior.plausible.end(), valid),
          "prior is not a distribution: pass the prior of an earlier result, unchanged");
}

}  // namespace

ShrunkCounts::ShrunkCounts(CountModel model, Values events_in, Values exposure_in,
                           const CountOptions& options)
    : ShrunkRows(options.threads),
      events(events_in.begin(), events_in.end()),
      exposure(exposure_in.begin(), exposure_in.end()) {
  check_counts(model == CountModel::kBetaBinomial, events, exposure);
  if (options.prior) {
    check_prior(*options.prior, model);
  } else if (model == CountModel::kBetaBinomial) {
    check_not_proportions(events, exposure);
  }
  prior = options.prior ? *options.prior : shrinkage::fit_count_prior(model, events, exposure);
  const PseudoCounts best = prior.best;
  log_likelihood = shrinkage::log_likelihood(model, best, events, exposure);
  estimate.resize(events.size(), best.events / best.exposure);
  for (std::size_t row = 0; row < events.size(); ++row) {
    const double k = events[row], n = at(exposure, row);
    if (shrinkage::is_informative(k, n)) estimate[row] = (best.events + k) / (best.exposure + n);
  }
}

std::unique_ptr<shrinkage::RowLaw> ShrunkCounts::row_law() const {
  return shrinkage::count_law(*this);
}

}  // namespace locbayes
