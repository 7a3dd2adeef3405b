#include "shrink/fit_prior.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "shrink/choice.hpp"
#include "shrink/columns.hpp"
#include "shrink/dependence.hpp"
#include "shrink/trend.hpp"
#include "shrink/weighted_points.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::shrinkage {
namespace {

// The rows that a prior is fitted to, with x measured from its target.
struct Chosen {
  std::vector<double> x, se, inverse_df, covariates;
};

template <class Test>
Chosen choose_rows(const NoisyRows& data, Values toward, Values covariates, const Test& test) {
  const auto [x, se, inverse_df] = data;
  const std::size_t columns = covariates.size() / x.size();
  Chosen rows;
  rows.x.reserve(x.size());
  rows.se.reserve(x.size());
  rows.covariates.reserve(covariates.size());
  for (std::size_t row = 0; row < x.size(); ++row) {
    if (row % 4096 == 0) checkpoint();
    if (!test(x[row], at(se, row))) continue;
    rows.x.push_back(x[row] - (toward.empty() ? 0 : at(toward, row)));
    rows.se.push_back(at(se, row));
    if (!inverse_df.empty()) rows.inverse_df.push_back(inverse_df[row]);
    if (columns == 0) continue;
    const Values own = covariates.subspan(row * columns, columns);
    rows.covariates.insert(rows.covariates.end(), own.begin(), own.end());
  }
  return rows;
}

// With no noisy row, the exact ones serve, as if their errors were too small to matter.
Chosen choose_exact_rows(Values x, Values se, Values toward, Values covariates) {
  Chosen rows = choose_rows({x, se, {}}, toward, covariates, is_observed);
  require(!rows.x.empty(),
          "no row has both an x and a finite se to fit a prior to: give some, or a fitted prior");
  const auto [low, high] = std::minmax_element(rows.x.begin(), rows.x.end());
  const double size = *high > *low ? *high - *low : std::abs(*high);
  rows.se.assign(rows.x.size(), 1e-9 * (size > 0 ? size : 1));
  return rows;
}

std::pair<double, double> middle_values(std::vector<double> values) {
  const auto upper = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  checkpoint();
  std::nth_element(values.begin(), upper, values.end());
  checkpoint();
  return {values.size() % 2 == 1 ? *upper : *std::max_element(values.begin(), upper), *upper};
}

double take_out_median(std::vector<double>& x) {
  const auto [lower, upper] = middle_values(x);
  const double median = lower / 2 + upper / 2;
  for (double& value : x) value -= median;
  return median;
}

}  // namespace

void check_distance(double scaled_x) {
  require(std::abs(scaled_x) <= kWidestRatio, "x lies over ", kWidestRatio,
          " typical standard errors from its centre: check the units of x and se");
}

Prior fit_prior(const NoisyRows& data, Values toward, Values covariates,
                const std::string& family) {
  check_family(family);
  Chosen rows = choose_rows(data, toward, covariates, is_noisy);
  const bool exact = rows.x.empty();
  if (exact) rows = choose_exact_rows(data.x, data.se, toward, covariates);

  Prior prior;
  Centring centring{toward.empty()};
  prior.target_was_given = !centring.estimated;
  prior.unit = data.se.size() == 1 ? rows.se[0] : middle_values(rows.se).first;
  double target = centring.estimated ? take_out_median(rows.x) : toward[0];
  for (std::size_t row = 0; row < rows.x.size(); ++row) {
    rows.x[row] /= prior.unit;
    rows.se[row] = std::clamp(rows.se[row] / prior.unit, 1 / kWidestRatio, kWidestRatio);
  }
  checkpoint();
  for (const double scaled : rows.x) check_distance(scaled);

  if (!covariates.empty()) {
    prior.trend = remove_trend(rows.x, rows.se, rows.inverse_df, rows.covariates,
                               family == "normal", centring);
    for (double& value : prior.trend.coefficients) value *= prior.unit;
    for (double& value : prior.trend.covariance_root) value *= prior.unit;
    if (centring.estimated) target += prior.unit * take_out_median(rows.x);
  }
  const WeightedPoints sample = summarise({rows.x, rows.se, rows.inverse_df}, family == "npmle");
  fit_mixtures(sample, centring, exact ? "normal" : family, prior);
  prior.pooled = pooled_mean(sample, centring.slopes);
  if (family == "auto" && data.se.size() > 1) {
    target += allow_for_dependence(std::move(rows.x), std::move(rows.se), rows.inverse_df, sample,
                                   centring, prior);
  }
  if (toward.size() <= 1) prior.target = target;
  return prior;
}

}  // namespace locbayes::shrinkage
