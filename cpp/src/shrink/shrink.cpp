#include "locbayes/shrink.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/choice.hpp"
#include "shrink/columns.hpp"
#include "shrink/fit_prior.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/mixture_law.hpp"
#include "shrink/trend.hpp"
#include "shrink/variance_prior.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using shrinkage::ScaledRows;

void check_df(Values df, std::size_t rows) {
  if (!df.empty()) shrinkage::check_length(df, "df", rows);
  for (std::size_t row = 0; row < df.size(); ++row) {
    if (df[row] < 0) {
      refuse("df is ", df[row], " at row ", row,
             ": degrees of freedom cannot be negative; use infinity where se is known");
    }
  }
}

// An se counts toward the law of the errors only if its row has an estimate.
VariancePrior fit_variances(Values x, Values se, Values df) {
  std::vector<double> observed(x.size());
  for (std::size_t row = 0; row < x.size(); ++row)
    observed[row] = std::isnan(x[row]) ? NAN : shrinkage::at(se, row);
  return shrinkage::fit_variance_prior(observed, df, true);
}

void check_prior_suits(const Prior& prior, Values toward, std::size_t columns) {
  shrinkage::check_fitted(prior, columns);
  require(prior.target || !toward.empty(),
          "prior was fitted around one target per row: give toward for these rows too");
  require(prior.target_was_given || toward.empty(),
          "prior has its own estimated centre: leave toward out, or fit the prior with one");
}

// Writes the posterior means and returns the log-likelihood.
double apply_prior(const Prior& prior, const ScaledRows& rows, int threads, Span<double> estimate) {
  constexpr std::size_t kChunk = 1024;
  std::vector<double> sums((estimate.size() + kChunk - 1) / kChunk);
  const double log_unit = std::log(rows.typical_unit);
  parallel_for(sums.size(), threads, [&](std::size_t chunk) {
    const std::size_t first = chunk * kChunk;
    const std::size_t count = std::min(kChunk, estimate.size() - first);
    std::vector<double> counted(count), unit(count);
    shrinkage::Measurements points(rows.law());
    for (std::size_t i = 0; i < count; ++i) {
      unit[i] = rows.unit(first + i);
      const shrinkage::WeightedPoint point = rows.point(first + i, unit[i]);
      if (point.count > 0) shrinkage::check_distance(point.x / 4);
      points.push_back(point);
      counted[i] = point.count;
    }
    points.finish();
    const std::vector<double> log_density = apply_mixture(prior.best, points).log_density;
    const bool centres_known = rows.centre_sd.size() == 1 && rows.centre_sd[0] == 0;
    for (std::size_t i = 0; !centres_known && i < count; ++i) {
      const double sd = shrinkage::at(rows.centre_sd, first + i) / unit[i];
      points.added_variance.push_back(sd * sd);
    }
    const std::vector<double> mean = apply_mixture(prior.averaged, points).mean;
    double sum = 0;
    for (std::size_t i = 0, row = first; i < count; ++i, ++row) {
      if (counted[i] > 0)
        sum += log_density[i] - (rows.se_power == 0 ? log_unit : std::log(unit[i]));
      estimate[row] =
          rows.is_exact(row) ? rows.x[row] : shrinkage::at(rows.centre, row) + unit[i] * mean[i];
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
  check_df(options.df, x_in.size());
  shrinkage::check_covariates(options.covariates, x_in.size());
  const Prior* fitted = std::get_if<Prior>(&options.prior);
  if (fitted) check_prior_suits(*fitted, options.toward, options.covariates.size() / x_in.size());

  df.assign(options.df.begin(), options.df.end());
  VariancePrior variances;
  if (!std::all_of(df.begin(), df.end(), [](double d) { return std::isinf(d); })) {
    variances = fitted ? fitted->variances : fit_variances(x_in, se_in, df);
    shrinkage::ModeratedErrors errors = shrinkage::moderate(variances, se_in, df, x_in.size());
    moderated_se_ = std::move(errors.se);
    inverse_df_ = std::move(errors.inverse_df);
  }
  if (fitted) {
    prior = *fitted;
  } else {
    prior = shrinkage::fit_prior({x_in, inverse_df_.empty() ? se_in : moderated_se_, inverse_df_},
                                 options.toward, options.covariates,
                                 std::get<std::string>(options.prior));
    prior.variances = variances;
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
  log_likelihood = apply_prior(prior, scaled_rows(), threads_, estimate);
}

ScaledRows Shrunk::scaled_rows() const {
  return {x,
          inverse_df_.empty() ? se : moderated_se_,
          inverse_df_,
          centre_,
          centre_sd_,
          prior.unit,
          prior.se_power};
}

std::unique_ptr<shrinkage::RowLaw> Shrunk::row_law() const {
  return shrinkage::mixture_law(prior.averaged, scaled_rows());
}

}  // namespace locbayes
