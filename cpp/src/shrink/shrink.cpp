#include "locbayes/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/columns.hpp"
#include "shrink/fit_prior.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/mixture_law.hpp"
#include "shrink/trend.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using shrinkage::ScaledRows;

void check_covariates(Values covariates, std::size_t rows) {
  require(covariates.size() % rows == 0, "covariates has ", covariates.size(), " values for ", rows,
          " rows: give each row the same number");
  const std::size_t columns = covariates.size() / rows;
  require(columns <= shrinkage::kMostCovariates, "covariates has ", columns,
          " columns: give at most ", shrinkage::kMostCovariates);
  for (std::size_t i = 0; i < covariates.size(); ++i) {
    if (!std::isfinite(covariates[i])) {
      refuse("covariates is ", covariates[i], " at row ", i / columns, ", column ", i % columns,
             ": fill in that value, or leave the row out");
    }
  }
}

bool is_distribution(const PriorMixture& mixture) {
  double total = 0;
  for (const PriorComponent& part : mixture) {
    if (!(part.weight >= 0 && part.sd >= 0 && std::isfinite(part.mean + part.sd))) return false;
    total += part.weight;
  }
  return std::abs(total - 1) < 1e-6;
}

void check_prior_suits(const Prior& prior, Values toward, std::size_t columns) {
  const std::size_t fitted = prior.trend.coefficients.size();
  require(is_distribution(prior.best) && is_distribution(prior.cautious) && prior.unit > 0 &&
              std::isfinite(prior.unit + prior.target.value_or(0) + prior.target_sd) &&
              std::abs(prior.se_power) <= 2 && prior.trend.origin.size() == fitted &&
              prior.trend.covariance_root.size() == fitted * fitted,
          "prior is not a distribution: pass the prior of an earlier result, unchanged");
  require(columns == fitted, "prior was fitted with ", fitted, " covariates, and these data have ",
          columns, ": give the same columns");
  require(prior.target || !toward.empty(),
          "prior was fitted around one target per row: give toward for these rows too");
  require(prior.target_was_given || toward.empty(),
          "prior has its own estimated centre: leave toward out, or fit the prior with one");
}

// Writes the posterior means and returns the log-likelihood.
double apply_prior(const PriorMixture& mixture, const ScaledRows& rows, int threads,
                   Span<double> estimate) {
  constexpr std::size_t kChunk = 4096;
  std::vector<double> sums((estimate.size() + kChunk - 1) / kChunk);
  const double log_unit = std::log(rows.typical_unit);
  parallel_for(sums.size(), threads, [&](std::size_t chunk) {
    const std::size_t first = chunk * kChunk;
    const std::size_t count = std::min(kChunk, estimate.size() - first);
    std::vector<double> x(count), variance(count), counted(count), unit(count), log_density(count);
    for (std::size_t i = 0; i < count; ++i) {
      unit[i] = rows.unit(first + i);
      const shrinkage::WeightedPoint point = rows.point(first + i, unit[i]);
      if (point.count > 0) shrinkage::check_distance(point.x / 4);
      x[i] = point.x, variance[i] = point.variance, counted[i] = point.count;
    }
    shrinkage::apply_mixture(mixture, x, variance, &estimate[first], log_density.data());
    double sum = 0;
    for (std::size_t i = 0, row = first; i < count; ++i, ++row) {
      if (counted[i] > 0)
        sum += log_density[i] - (rows.se_power == 0 ? log_unit : std::log(unit[i]));
      estimate[row] = rows.is_exact(row)
                          ? rows.x[row]
                          : shrinkage::at(rows.centre, row) + unit[i] * estimate[row];
    }
    sums[chunk] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace

Shrunk::Shrunk(Values x_in, Values se_in, const ShrinkOptions& options)
    : ShrunkRows(options.threads) {
  shrinkage::check_errors_and_targets(x_in, se_in, options.toward);
  shrinkage::check_no_infinity(x_in);
  check_covariates(options.covariates, x_in.size());
  if (const Prior* fitted = std::get_if<Prior>(&options.prior)) {
    check_prior_suits(*fitted, options.toward, options.covariates.size() / x_in.size());
    prior = *fitted;
  } else {
    prior = shrinkage::fit_prior(x_in, se_in, options.toward, options.covariates,
                                 std::get<std::string>(options.prior));
  }

  checkpoint();
  x.assign(x_in.begin(), x_in.end());
  se.assign(se_in.begin(), se_in.end());
  checkpoint();
  toward.assign(options.toward.begin(), options.toward.end());
  covariates.assign(options.covariates.begin(), options.covariates.end());
  centre_ = toward.empty() ? std::vector{prior.target.value_or(0)} : toward;
  centre_sd_ = {prior.target_sd};
  if (!covariates.empty()) {
    centre_.resize(x.size(), double{centre_[0]});
    centre_sd_ = shrinkage::add_trend(prior.trend, covariates, centre_);
    for (double& sd : centre_sd_) sd = prior.target_sd > 0 ? std::hypot(sd, prior.target_sd) : sd;
  }
  estimate.resize(x.size());
  log_likelihood = apply_prior(prior.best, {x, se, centre_, centre_sd_, prior.unit, prior.se_power},
                               threads_, estimate);
}

std::unique_ptr<shrinkage::RowLaw> Shrunk::row_law() const {
  return shrinkage::mixture_law(prior.cautious,
                                {x, se, centre_, centre_sd_, prior.unit, prior.se_power});
}

}  // namespace locbayes
