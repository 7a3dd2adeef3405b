#include "locbayes/shrink_counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/choice.hpp"
#include "shrink/columns.hpp"
#include "shrink/count_law.hpp"
#include "shrink/count_likelihood.hpp"
#include "shrink/count_prior.hpp"
#include "shrink/count_rows.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/trend.hpp"
#include "support/parallel.hpp"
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

void check_prior(const CountPrior& prior, CountModel model, std::size_t columns) {
  require(prior.model == model,
          "prior was fitted to the other kind of count: pass a beta prior to "
          "shrink_rates, and a gamma prior to shrink_counts");
  const std::size_t fitted = prior.on_link.trend.coefficients.size();
  const auto curve = static_cast<std::size_t>(prior.exposure_degree);
  require(curve <= fitted && std::isfinite(prior.spread.power + prior.spread.slope_sd) &&
              (curve == 0 || prior.least_log_exposure < prior.most_log_exposure),
          "prior is not a distribution: pass the prior of an earlier result, unchanged");
  require(columns == fitted - curve, "prior was fitted with ", fitted - curve,
          " covariates, and these data have ", columns, ": give the same columns");
  shrinkage::check_fitted(prior.on_link, fitted);
}

// The covariates, and then the terms in the exposure. An unknown exposure is taken to be usual.
std::vector<double> full_design(const CountPrior& prior, Values covariates, Values exposure,
                                std::size_t rows) {
  const std::vector<double>& origin = prior.on_link.trend.origin;
  const std::size_t columns = covariates.size() / rows;
  std::vector<double> design(rows * origin.size());
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0) checkpoint();
    double* own = &design[row * origin.size()];
    std::copy(origin.begin(), origin.end(), own);
    std::copy_n(covariates.data() + row * columns, columns, own);
    if (at(exposure, row) >= 0) shrinkage::exposure_terms(prior, at(exposure, row), own + columns);
  }
  return design;
}

// Writes the posterior means and returns the log-likelihood.
double apply_prior(const Prior& prior, const shrinkage::CountRows& rows, int threads,
                   Span<double> estimate) {
  constexpr std::size_t kChunk = 1024;
  std::vector<double> sums((estimate.size() + kChunk - 1) / kChunk);
  parallel_for(sums.size(), threads, [&](std::size_t chunk) {
    const std::size_t first = chunk * kChunk;
    shrinkage::Measurements part = rows.slice(first, std::min(kChunk, estimate.size() - first));
    const std::vector<double> mean = apply_mixture(prior.averaged, part).mean;
    std::copy(mean.begin(), mean.end(), &estimate[first]);
    // The best prior has no doubt about its slopes.
    shrinkage::CountRows certain = rows;
    certain.centre_sd = {};
    if (!rows.centre_sd.empty()) part = certain.slice(first, part.size());
    const std::vector<double> log_density = apply_mixture(prior.best, part).log_density;
    sums[chunk] = shrinkage::count_constants(part);
    for (std::size_t i = 0; i < part.size(); ++i)
      sums[chunk] += part.exposure[i] > 0 ? log_density[i] : 0;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double rate_at(CountModel model, double level) {
  return model == CountModel::kBetaBinomial ? 1 / (1 + std::exp(-level)) : std::exp(level);
}

}  // namespace

// The variance is mean² sd² for a gamma law, and pq / (1 + 1 / (pq sd²)) for a beta law.
PriorMixture CountPrior::rates() const {
  PriorMixture parts;
  for (const PriorComponent& part : on_link.best) {
    const double level = on_link.target.value_or(0) + part.mean, rate = rate_at(model, level);
    const double pq = rate * rate_at(model, -level);
    const double slope =
        model == CountModel::kBetaBinomial ? pq / std::sqrt(1 + pq * part.sd * part.sd) : rate;
    parts.push_back({part.weight, rate, slope * part.sd});
  }
  return parts;
}

double CountPrior::mean() const {
  double sum = 0;
  // A prior that was stored without the error of its mean keeps that of its best fit.
  for (const PriorComponent& part : on_link.pooled.empty() ? on_link.best : on_link.averaged)
    sum += part.weight * rate_at(model, on_link.target.value_or(0) + part.mean);
  return sum;
}

double CountPrior::sd() const {
  double middle = 0, sum = 0;
  for (const PriorComponent& part : rates()) middle += part.weight * part.mean;
  for (const PriorComponent& part : rates())
    sum = std::hypot(sum, std::sqrt(part.weight) * std::hypot(part.mean - middle, part.sd));
  return sum;
}

std::pair<double, double> CountPrior::mean_interval(double level) const {
  const auto [low, high] = on_link.mean_interval(level);
  return {rate_at(model, low), rate_at(model, high)};
}

ShrunkCounts::ShrunkCounts(CountModel model, Values events_in, Values exposure_in,
                           const CountOptions& options)
    : ShrunkRows(options.threads),
      events(events_in.begin(), events_in.end()),
      exposure(exposure_in.begin(), exposure_in.end()),
      covariates(options.covariates.begin(), options.covariates.end()) {
  check_counts(model == CountModel::kBetaBinomial, events, exposure);
  shrinkage::check_covariates(covariates, events.size());
  if (const CountPrior* fitted = std::get_if<CountPrior>(&options.prior)) {
    check_prior(*fitted, model, covariates.size() / events.size());
    prior = *fitted;
  } else {
    if (model == CountModel::kBetaBinomial) check_not_proportions(events, exposure);
    prior = shrinkage::fit_count_prior(model, events, exposure, covariates,
                                       std::get<std::string>(options.prior));
  }
  centre_ = {prior.on_link.target.value_or(0)};
  if (!prior.on_link.trend.coefficients.empty()) {
    centre_.resize(events.size(), double{centre_[0]});
    centre_sd_ = shrinkage::add_trend(
        prior.on_link.trend, full_design(prior, covariates, exposure, events.size()), centre_);
  }
  estimate.resize(events.size());
  log_likelihood = apply_prior(
      prior.on_link, {shrinkage::law_of(model), events, exposure, centre_, centre_sd_, &prior},
      threads_, estimate);
}

std::unique_ptr<shrinkage::RowLaw> ShrunkCounts::row_law() const {
  return shrinkage::count_law(
      prior.on_link.averaged,
      {shrinkage::law_of(prior.model), events, exposure, centre_, centre_sd_, &prior},
      prior.mean());
}

}  // namespace locbayes
