// s² ~ σ² χ²_d / d and s₀² / σ² ~ χ²_d₀ / d₀, so that s² / s₀² follows Fisher's law F(d, d₀).
#include "shrink/variance_prior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/columns.hpp"
#include "shrink/conjugate.hpp"
#include "shrink/search.hpp"
#include "shrink/weighted_points.hpp"
#include "support/gamma.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// The slope of ln s² on ln(1 + d). It is -1 for the means of groups of unequal size, which is what
// a few rows assume.
double slope_on_df(const std::vector<double>& log_variance, const std::vector<double>& df) {
  constexpr double kUsual = -1, kPriorVariance = 0.25;
  double x = 0, y = 0, xx = 0, xy = 0, yy = 0, noise = 0;
  const auto rows = static_cast<double>(df.size());
  for (std::size_t i = 0; i < df.size(); ++i) {
    // ln(χ²/d) has about the mean -1/d - 1/3d², and a variance above 2/d.
    const double inverse = 1 / std::max(df[i], 1.0), size = simd::log(1 + df[i]);
    const double level = log_variance[i] + inverse * (1 + inverse / 3) - kUsual * size;
    x += size, y += level, xx += size * size, xy += size * level, yy += level * level;
    noise += 2 * inverse;
  }
  xx -= x * x / rows, xy -= x * y / rows, yy -= y * y / rows;
  return kUsual + xy / (xx + std::max(yy, noise) / rows / kPriorVariance);
}

// Of points ln s² whose variances are 2/d
class FisherLikelihood {
 public:
  explicit FisherLikelihood(std::vector<SummaryPoint> points) : points_(std::move(points)) {}

  // With r = d s² / d₀ s₀², a point adds ln(Γ(d/2 + d₀/2) / Γ(d₀/2)) + d/2 ln r - (d + d₀)/2 ln(1 +
  // r). ln s₀² is integrated out by Laplace's method.
  double log_likelihood(double prior_df) {
    const double b = prior_df / 2;
    double information = 0;
    const auto score = [&](double level) {
      double value = 0;
      information = 0;
      for (const SummaryPoint& point : points_) {
        const double a = 1 / point.variance, share = 1 / (1 + b / a * simd::exp(level - point.x));
        value += point.count * (a - (a + b) * share);
        information += point.count * a * b / (a + b + 1);
      }
      return value / information;
    };
    const auto with_slope = [&](double level) {
      constexpr double kStep = 1e-4;
      const double value = score(level);
      return std::pair(value, (score(level + kStep) - value) / kStep);
    };
    level_ = find_root(with_slope, level_, {-600, 600}, 1e-5);
    double sum = -std::log(information) / 2;
    for (const SummaryPoint& point : points_) {
      const double a = 1 / point.variance, log_ratio = point.x - level_ + simd::log(a / b);
      const RisingFactorial rising = rising_factorial(b, a);
      sum += point.count * (rising.exponent + simd::log(rising.factor) + a * log_ratio -
                            (a + b) * log_one_plus(simd::exp(log_ratio)));
    }
    return sum;
  }

  /// ln s₀², for the last d₀
  double level() const { return level_; }

 private:
  std::vector<SummaryPoint> points_;
  double level_ = 0;
};

}  // namespace

VariancePrior fit_variance_prior(Values se, Values df, bool follow_df) {
  // Equal replicates give an se of 0, or of a rounding error, which the law cannot have.
  constexpr double kAsGoodAsZero = 1e-10;
  const std::size_t rows = std::max(se.size(), df.size());
  const auto is_estimate = [&](std::size_t row, double least) {
    return at(se, row) > least && at(se, row) < kInfinity && at(df, row) > 0 &&
           at(df, row) < kInfinity;
  };
  std::vector<double> log_variance, own_df;
  for (std::size_t row = 0; row < rows; ++row) {
    if (is_estimate(row, 0)) log_variance.push_back(at(se, row));
  }
  if (log_variance.empty()) return {};
  const double unit = select_quantile(log_variance, 0.75);
  log_variance.clear();
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0) checkpoint();
    if (!is_estimate(row, kAsGoodAsZero * unit)) continue;
    log_variance.push_back(2 * simd::log(std::min(at(se, row) / unit, kWidestRatio)));
    own_df.push_back(std::clamp(at(df, row), 1e-6, 1e9));
  }

  VariancePrior prior;
  const auto [least, most] = std::minmax_element(df.begin(), df.end());
  if (follow_df && !(*least == *most)) {
    prior.df_power = slope_on_df(log_variance, own_df) / 2;
    for (std::size_t i = 0; i < own_df.size(); ++i)
      log_variance[i] -= 2 * prior.df_power * simd::log(1 + own_df[i]);
  }
  const double total_df = std::accumulate(own_df.begin(), own_df.end(), 0.0);
  std::vector<double>& errors = own_df;
  for (double& value : errors) value = std::sqrt(2 / value);
  FisherLikelihood likelihood(summary_points(log_variance, errors, {}, false));

  // u = √(2/d₀) is about the sd of ln σ². It has a flat prior, and its posterior median is taken.
  const auto log_posterior = [&](double u) { return likelihood.log_likelihood(2 / (u * u)); };
  const Range range{1e-3, 2};
  const double mode = maximise(log_posterior, 0.5, 0.2, range, 0.02).place;
  const double u = median(discretise(log_posterior, mode, 1 / std::sqrt(total_df), range));
  log_posterior(u);
  prior.se = unit * std::exp(likelihood.level() / 2);
  // s₀ itself is known only as well as all the rows together know it.
  prior.df = 1 / (u * u / 2 + 1 / total_df);
  return prior;
}

// σ² given s² is worth d₀ + d degrees of freedom, around (d₀ s₀² + d s²) / (d₀ + d).
ModeratedErrors moderate(const VariancePrior& prior, Values se, Values df, std::size_t rows) {
  ModeratedErrors errors{std::vector<double>(rows), std::vector<double>(rows)};
  double last_df = NAN, usual = prior.se;
  for (std::size_t row = 0; row < rows; ++row) {
    if (row % 4096 == 0) checkpoint();
    const double d = at(df, row), s = at(se, row), total = prior.df + d;
    if (!(total > 0)) {
      errors.se[row] = NAN;
      continue;
    }
    errors.inverse_df[row] = 1 / total;
    errors.se[row] = s;
    if (prior.df == 0 || std::isinf(d) || std::isinf(s)) continue;
    if (d != last_df) usual = prior.se * std::pow(1 + d, prior.df_power);
    last_df = d;
    const double ratio = d == 0 ? 0 : std::min(s / usual, kWidestRatio);
    errors.se[row] = usual * std::sqrt((prior.df + d * ratio * ratio) / total);
  }
  return errors;
}

}  // namespace locbayes::shrinkage
