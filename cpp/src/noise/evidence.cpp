#include "noise/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/sample_moments.hpp"
#include "noise/student_fit.hpp"
#include "noise/tails.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// In log-likelihood over the Gaussian
constexpr double kClearEvidence = 5;

// Ranks are blind to the tails, which may have no moments. Under a symmetric law the midpoint of
// two opposite quantiles is the median, within a standard error that their neighbours give.
bool is_lopsided(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto at = [&](double p) { return values[static_cast<std::size_t>(p * values.size())]; };
  const double middle_slope = (at(0.65) - at(0.35)) / 0.3;
  const auto differs = [&](double p) {
    const double tail_slope = (at(1.5 * p) - at(p / 2) + at(1 - p / 2) - at(1 - 1.5 * p)) / (2 * p);
    const double variance = p / 2 * tail_slope * tail_slope + middle_slope * middle_slope / 4 -
                            p * tail_slope * middle_slope;
    const double offset = (at(p) + at(1 - p)) / 2 - at(0.5);
    return offset * offset * values.size() > 10 * variance;
  };
  return differs(0.05) || differs(0.15);
}

// The log-likelihood of U[-a, a] plus logistic noise of sd `blur`, with a little room for outliers
LOCBAYES_VECTORISED double blurred_uniform(Values sizes, double half_width, double blur) {
  const double steepness = kPi / (std::sqrt(3.0) * blur);
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sum += simd::log(1e-3 + 1 / (1 + simd::exp((sizes[i] - half_width) * steepness)));
  }
  return sum - sizes.size() * std::log(2 * half_width);
}

}  // namespace

Noise choose_law(Values residuals, double blur) {
  std::vector<double> some = thinned(residuals);
  const SampleMoments moments = sample_moments(some);
  const double sd = std::sqrt(moments.variance);
  Noise gaussian = noise::Gaussian{sd};
  const double needed = kClearEvidence - moments.count * (kLogRootTwoPi + 0.5 + std::log(sd));
  // Most data stop here, since either rival shows in the kurtosis.
  if (!(sd > 0) || std::abs(moments.kurtosis - 3) < std::max(0.3, 8 / std::sqrt(moments.count))) {
    return gaussian;
  }

  if (moments.kurtosis > 3) {
    std::vector<double> squares(some.size());
    std::transform(some.begin(), some.end(), squares.begin(), [](double r) { return r * r; });
    const double middle = select_median(squares);
    if (middle < 1e-12 * moments.variance) return gaussian;
    const StudentFit fit = fit_student(squares, {4, std::sqrt(middle) / 0.74}, true, true);
    constexpr double kMostDf = 15;  // beyond it the Gaussian loses under 2%
    if (fit.log_likelihood < needed || fit.df > kMostDf || is_lopsided(some)) return gaussian;
    return noise::Student{fit.df, fit.scale};
  }

  // Blurred uniform noise has the kurtosis 3 - 1.2 (its share of the variance)². The standard
  // errors of its skewness and kurtosis are 1.43 and 1.15 over √n.
  const double share = std::max(1 - blur * blur / moments.variance, 0.5);
  const double misfit = std::abs(moments.kurtosis - (3 - 1.2 * share * share));
  const double root = std::sqrt(moments.count);
  if (misfit > 0.1 + 5 / root || std::abs(moments.skewness) > 0.02 + 5 / root) return gaussian;
  for (double& value : some) value = std::abs(value);
  const double half_width = std::sqrt(3 * share) * sd;
  if (blurred_uniform(some, half_width, std::max(blur, 2 * sd / root)) < needed) return gaussian;
  return noise::Uniform{half_width};
}

}  // namespace locbayes
