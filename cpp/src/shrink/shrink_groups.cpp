#include "locbayes/shrink_groups.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shrink/fit_prior.hpp"
#include "shrink/group_means.hpp"
#include "shrink/skewed_noise.hpp"
#include "shrink/trend.hpp"
#include "shrink/variance_prior.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using shrinkage::GroupMeans;

std::size_t count_groups(Values y, Span<const std::int64_t> groups) {
  require(!y.empty(), "y is empty: give at least one row");
  require(groups.size() == y.size(), "groups has ", groups.size(), " values for ", y.size(),
          " rows: give one per row");
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (std::isinf(y[row])) refuse("y is infinite at row ", row, ": use NaN for a missing value");
  }
  const std::int64_t last = *std::max_element(groups.begin(), groups.end());
  require(last < static_cast<std::int64_t>(y.size()), "groups holds ", last, ", with only ",
          y.size(), " rows: number the groups from 0");
  return last < 0 ? 0 : static_cast<std::size_t>(last) + 1;
}

// A row that is left out may lack its covariates.
void check_covariates_in_use(Values y, Span<const std::int64_t> groups, Values covariates) {
  std::vector<double> used(covariates.begin(), covariates.end());
  const std::size_t columns = used.size() / y.size();
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (std::isnan(y[row]) || groups[row] < 0) std::fill_n(used.data() + row * columns, columns, 0);
  }
  shrinkage::check_covariates(used, y.size());
}

// The excess kurtosis within groups, from Fisher's unbiased k-statistics, so that unequal variances
// do not pass for long tails. `squares` and `fourths` are each group's sums of powers of residuals.
double excess_kurtosis(const std::vector<double>& size, const std::vector<double>& squares,
                       const std::vector<double>& fourths) {
  double cumulant = 0, squared_variance = 0;
  for (std::size_t g = 0; g < size.size(); ++g) {
    const double n = size[g];
    if (n < 4) continue;
    const double k2 = squares[g] / (n - 1);
    const double k4 = (n * (n + 1) * fourths[g] - 3 * (n - 1) * squares[g] * squares[g]) /
                      ((n - 1) * (n - 2) * (n - 3));
    cumulant += (n - 3) * k4;
    squared_variance += (n - 3) * (k2 * k2 - k4 / n) * (n - 1) / (n + 1);
  }
  return cumulant > 0 ? cumulant / std::max(squared_variance, 1e-6 * cumulant) : 0;
}

// Of each group's mean. The groups' variances are shrunk together.
shrinkage::ModeratedErrors errors_of(const GroupMeans& groups, bool long_tails) {
  const std::size_t count = groups.size.size();
  double unit = 0;
  for (const double residual : groups.residual) unit = std::max(unit, std::abs(residual));
  if (unit == 0) return {std::vector<double>(count), std::vector<double>(count)};
  std::vector<double> squares(count), fourths(count);
  for (std::size_t i = 0; i < groups.group.size(); ++i) {
    if (i % 4096 == 0) checkpoint();
    const double square = std::pow(groups.residual[i] / unit, 2);
    squares[groups.group[i]] += square;
    fourths[groups.group[i]] += square * square;
  }
  double plain_df = 0;
  for (const double n : groups.size) plain_df += std::max(n - 1, 0.0);
  const double left = groups.df / plain_df;  // by the slopes
  const double kurtosis = excess_kurtosis(groups.size, squares, fourths);

  // Var(s²) / σ⁴ = 2 / (n - 1) + kurtosis / n, which is 2 / df for a χ² law.
  std::vector<double> sd(count), df(count);
  double all = 0, varying = 0;
  for (std::size_t g = 0; g < count; ++g) {
    const double n = groups.size[g];
    if (n < 2) continue;
    sd[g] = std::sqrt(squares[g] / (left * (n - 1)));
    all += df[g] = 2 * left / (2 / (n - 1) + kurtosis / n);
    if (sd[g] > 0) varying += df[g];
  }
  VariancePrior prior = shrinkage::fit_variance_prior(sd, df, false);
  // That leaves out the groups whose rows are equal, as they often are in whole numbers.
  prior.se *= std::sqrt(varying / all);
  shrinkage::ModeratedErrors errors = shrinkage::moderate(prior, sd, df, count);
  for (std::size_t g = 0; g < count; ++g) {
    // A mean of n has the kurtosis / n, and Student's law has 6 / (df - 4). Without these tails,
    // the prior would take the noise's for its own.
    const double n = groups.size[g],
                 tail = long_tails && kurtosis > 0 ? 1 / (4 + 6 * n / kurtosis) : 0;
    errors.inverse_df[g] += tail;
    const double own = unit * errors.se[g] * std::sqrt((1 - 2 * tail) / n);
    errors.se[g] = std::hypot(own, groups.slope_error[g]);
  }
  return errors;
}

struct GroupFit {
  shrinkage::ModeratedErrors errors;
  Prior prior;
};

// Under skew a group's variance rises with its mean, so weights from those variances would bias the
// prior. All groups have the same noise here.
Prior fit_with_pooled_noise(const GroupMeans& means) {
  const double noise = shrinkage::noise_sd(means);
  std::vector<double> se(means.size.size());
  for (std::size_t g = 0; g < se.size(); ++g)
    se[g] = std::hypot(noise / std::sqrt(means.size[g]), means.slope_error[g]);
  const std::vector<double> inverse_df(se.size(), 1 / means.df);
  return shrinkage::fit_prior({means.mean, se, inverse_df}, {}, means.covariates, "normal");
}

GroupFit fit_groups(const GroupMeans& means, const std::string& family) {
  const double skewness =
      family == "auto" || family == "normal" ? shrinkage::noise_skewness(means) : 0;
  if (skewness != 0) {
    Prior normal = fit_with_pooled_noise(means);
    const shrinkage::ShapeEvidence shape = shrinkage::shape_evidence(means, skewness, normal);
    if (shape.noise_skews_means && (family == "normal" || !shape.levels_not_normal))
      return {errors_of(means, false), std::move(normal)};
  }
  shrinkage::ModeratedErrors errors = errors_of(means, true);
  Prior prior = shrinkage::fit_prior({means.mean, errors.se, errors.inverse_df}, {},
                                     means.covariates, family);
  return {std::move(errors), std::move(prior)};
}

}  // namespace

ShrunkGroups shrink_groups(Values y, Span<const std::int64_t> groups, const GroupOptions& options) {
  const std::size_t count = count_groups(y, groups);
  check_covariates_in_use(y, groups, options.covariates);
  const GroupMeans means = shrinkage::group_means(y, groups, count, options.covariates);
  const auto [errors, prior] = fit_groups(means, options.prior);
  const auto& [se, inverse_df] = errors;
  std::vector<double> df;
  df.reserve(count);
  for (const double inverse : inverse_df) df.push_back(1 / inverse);
  std::vector<double> coefficients = means.slopes;
  for (std::size_t c = 0; c < coefficients.size(); ++c)
    coefficients[c] += prior.trend.coefficients[c];
  return {{means.mean, se, {prior, {}, means.covariates, options.threads, df}}, coefficients};
}

}  // namespace locbayes
