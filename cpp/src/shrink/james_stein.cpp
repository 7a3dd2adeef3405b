#include "locbayes/james_stein.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shrink/columns.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

using shrinkage::at;
using shrinkage::is_noisy;
using shrinkage::is_observed;

// One value or one per row, known at compile time so that the loops below vectorise.
struct Shared {
  double value;
  LOCBAYES_INLINE double operator[](std::size_t) const { return value; }
};

// Sums over the noisy rows, with r = x - target and v = se², in units of the largest se.
struct SteinSums {
  double rows = 0;
  double variance = 0;   // Σ v
  double precision = 0;  // Σ 1/v
  double pull = 0;       // Σ r/v
  double scatter = 0;    // Σ r²/v
  double offset = 0;     // Σ r
  double distance = 0;   // Σ r²

  void move_target(double step) {
    scatter += step * (step * precision - 2 * pull);
    distance += step * (step * rows - 2 * offset);
    pull -= step * precision;
    offset -= step * rows;
  }
};

template <class Errors, class Targets>
LOCBAYES_VECTORISED_TEMPLATE SteinSums add_up(Values x, Errors se, Targets target, double unit) {
  // The precisions of rows that are exact next to the others must still add up.
  constexpr double kLeastVariance = 1e-200;
  const double per_unit = 1 / unit;
  double rows = 0, variance = 0, precision = 0, pull = 0, scatter = 0, offset = 0, distance = 0;
#pragma omp simd reduction(+ : rows, variance, precision, pull, scatter, offset, distance)
  for (std::size_t row = 0; row < x.size(); ++row) {
    const bool noisy = is_noisy(x[row], se[row]);
    const double v = simd::max(se[row] * per_unit * (se[row] * per_unit), kLeastVariance);
    const double w = 1 / v;
    const double gap = (x[row] - target[row]) * per_unit;
    const double r = noisy ? gap : 0.0;
    rows += noisy ? 1.0 : 0.0;
    variance += noisy ? v : 0.0;
    precision += noisy ? w : 0.0;
    pull += r * w;
    scatter += r * r * w;
    offset += r;
    distance += r * r;
  }
  return {rows, variance, precision, pull, scatter, offset, distance};
}

template <class Errors, class Targets>
LOCBAYES_VECTORISED_TEMPLATE void pull_in(double* estimate, Values x, Errors se, Targets target,
                                          double factor) {
#pragma omp simd
  for (std::size_t row = 0; row < x.size(); ++row) {
    const double moved = target[row] + factor * (x[row] - target[row]);
    const double observed = ((se[row] == 0) | (factor == 1)) ? x[row] : moved;
    estimate[row] = is_observed(x[row], se[row]) ? observed : target[row];
  }
}

template <class Job>
auto with_column(Values column, const Job& job) {
  return column.size() == 1 ? job(Shared{column[0]}) : job(column.data());
}

// With S = Σ r²/v and T the trace of the covariance of r, the factor is 1 - a/S, and
//   SURE = Σ v - 2aT/S + a(a + 4) Σ r²/S².
// As Σ r² ≤ S max v, that is below Σ v for every x once a = T/max v - 2 is positive.
SteinSummary summarise(const SteinSums& sums, double unit, const JamesSteinOptions& options) {
  const double trace = sums.variance - (options.toward.empty() ? sums.rows / sums.precision : 0);
  const double constant = options.constant.value_or(std::max(trace - 2, 0.0));
  const auto rescaled = [unit](double risk) { return risk * unit * unit; };
  if (constant == 0 || sums.precision == 0) return {1, rescaled(sums.variance)};
  if (options.positive_part && sums.scatter <= constant) {
    return {0, rescaled(sums.variance - 2 * trace + sums.distance)};
  }
  const double share = constant / sums.scatter;
  require(std::isfinite(share),
          "x equals its target, where the plain estimator is undefined: use positive_part");
  return {1 - share, rescaled(sums.variance - 2 * share * trace +
                              share * (constant + 4) * (sums.distance / sums.scatter))};
}

double largest_error(Values x, Values se) {
  if (se.size() == 1) return is_noisy(0, se[0]) ? se[0] : 1;
  double largest = 0;
  for (std::size_t row = 0; row < x.size(); ++row) {
    if (is_noisy(x[row], se[row])) largest = std::max(largest, se[row]);
  }
  return largest > 0 ? largest : 1;
}

// The x of the most precise row, from which the mean is a short and so an accurate step.
double anchor(Values x, Values se) {
  double value = NAN;
  double least = kInfinity;
  for (std::size_t row = 0; row < x.size(); ++row) {
    const double error = at(se, row);
    if (!is_observed(x[row], error)) continue;
    if (std::isnan(value)) value = x[row];
    if (se.size() == 1) break;
    if (error > 0 && error < least) least = error, value = x[row];
  }
  require(!std::isnan(value),
          "x has no observed row to take a mean of: give one with a finite se, or give toward");
  return value;
}

// The precision-weighted mean and the sums around it, from one pass over x as a rule.
template <class Errors>
std::pair<double, SteinSums> add_up_around_mean(Values x, Errors se, double start, double unit) {
  SteinSums sums = add_up(x, se, Shared{start}, unit);
  if (sums.rows == 0) {  // every observed row is exact
    const SteinSums exact = add_up(x, Shared{1}, Shared{start}, 1);
    return {start + exact.offset / exact.rows, sums};
  }
  const double step = sums.pull / sums.precision;
  const double mean = start + unit * step;
  const double before = sums.scatter;
  sums.move_target(step);
  const bool lost_digits = !(sums.scatter >= 1e-3 * before);
  return {mean, lost_digits ? add_up(x, se, Shared{mean}, unit) : sums};
}

}  // namespace

SteinSummary james_stein_into(Span<double> estimate, Values x, Values se,
                              const JamesSteinOptions& options) {
  shrinkage::check_errors_and_targets(x, se, options.toward);
  require(estimate.size() == x.size(), "estimate has room for ", estimate.size(),
          " values: give it one per row, ", x.size());
  const double constant = options.constant.value_or(0);
  require(constant >= 0 && constant < kInfinity, "constant is ", constant,
          ": give a finite number, 0 or more");

  const double unit = largest_error(x, se);
  return with_column(se, [&](auto errors) {
    const auto finish = [&](auto target, const SteinSums& sums) {
      // Only sums that overflowed, or that left rows out, cost a search for an infinite x.
      const bool finite = std::isfinite(sums.scatter + target[0]);
      if (!finite || sums.rows < x.size()) shrinkage::check_no_infinity(x);
      require(finite,
              "x lies over 1e50 standard errors from its target: check the units of x and se");
      const SteinSummary summary = summarise(sums, unit, options);
      pull_in(estimate.data(), x, errors, target, summary.factor);
      return summary;
    };
    if (options.toward.empty()) {
      const auto [mean, sums] = add_up_around_mean(x, errors, anchor(x, se), unit);
      return finish(Shared{mean}, sums);
    }
    return with_column(options.toward, [&](auto target) {
      return finish(target, add_up(x, errors, target, unit));
    });
  });
}

JamesStein james_stein(Values x, Values se, const JamesSteinOptions& options) {
  std::vector<double> estimate(x.size());
  const SteinSummary summary = james_stein_into(estimate, x, se, options);
  return {summary, std::move(estimate)};
}

}  // namespace locbayes
