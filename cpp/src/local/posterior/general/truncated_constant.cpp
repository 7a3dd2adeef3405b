#include "local/posterior/general/truncated_constant.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes {
namespace {

// ln ∫₀^length exp(rate v) dv
double log_integral(double rate, double length) {
  if (rate == 0) return std::log(length);
  const double rise = rate > 0 ? rate * length : 0;
  return rise + std::log(-std::expm1(-std::abs(rate) * length) / std::abs(rate));
}

// With z = |slope| length / 2, the variance is (1 - (z / sinh z)²) / slope².
double exponential_sd(double slope, double length) {
  const double z = std::min(std::abs(slope) * length / 2, 100.0);
  if (z < 1e-4) return length / std::sqrt(12.0);
  return std::sqrt(1 - std::pow(z / std::sinh(z), 2)) / std::abs(slope);
}

// Of a standard normal law on [low, high]. By the midpoint rule, since the closed form cancels far
// in a tail.
double cut_normal_sd(double low, double high, double length) {
  constexpr int kSteps = 256;
  constexpr double kFar = 8;
  const double beyond = std::max({low, -high, -kFar});
  // The depth d below the near constraint has the density exp(-d (beyond + d/2)).
  const double deepest = kFar * kFar / (std::hypot(beyond, kFar) + beyond);
  const double step = std::min(deepest, length) / kSteps;
  double sums[3] = {};
  for (int k = 0; k < kSteps; ++k) {
    const double depth = (k + 0.5) * step;
    const double density = simd::exp(-depth * (beyond + depth / 2));
    sums[0] += density;
    sums[1] += density * depth;
    sums[2] += density * depth * depth;
  }
  return std::sqrt(sums[2] / sums[0] - std::pow(sums[1] / sums[0], 2));
}

}  // namespace

void TruncatedConstant::fit(const PosteriorTerms& terms) {
  const auto [low, high] = terms.constants();
  const TaylorSeries& series = terms.statistics.series;
  logarithmic_ = terms.problem().likelihood.form() == Likelihood::kCeiling;
  low_ = low;
  high_ = high;
  curvature_ = !logarithmic_ && series.order > 1 ? -series.moments[2] : 0;
  slope_ = series.order > 0 ? series.moments[1] + curvature_ * series.reference[0] : 0;
  if (logarithmic_) slope_ = 1 - terms.statistics.count / terms.problem().model.m;
}

double TruncatedConstant::quantile(double probability) const {
  return curvature_ > 0 ? normal_quantile(probability) : exponential_quantile(probability);
}

double TruncatedConstant::sd() const {
  if (curvature_ > 0) {
    const double mean = slope_ / curvature_, root = std::sqrt(curvature_);
    return cut_normal_sd((low_ - mean) * root, (high_ - mean) * root, (high_ - low_) * root) / root;
  }
  if (!logarithmic_) return exponential_sd(slope_, high_ - low_);
  // E f^j is in proportion to the integral at the rate slope + j. Where f hardly varies, that
  // cancels, and ln f stands for it.
  const double length = std::log(high_ / low_);
  if (const double sd = exponential_sd(slope_, length); sd < 1e-4) return sd * quantile(0.5);
  const double total = log_integral(slope_, length);
  const double first = log_integral(slope_ + 1, length) - total;
  const double second = log_integral(slope_ + 2, length) - total;
  return low_ * std::exp(first) * std::sqrt(std::expm1(second - 2 * first));
}

// Φ(z) = (1 - q) Φ(low) + q Φ(high), mirrored so that the constraints lie in the lower tail.
double TruncatedConstant::normal_quantile(double probability) const {
  const double mean = slope_ / curvature_, sd = 1 / std::sqrt(curvature_);
  const double side = mean - low_ < high_ - mean ? -1 : 1;
  const double q = side < 0 ? 1 - probability : probability;
  const double log_near = normal::log_cdf((side < 0 ? mean - low_ : high_ - mean) / sd);
  const double log_far = normal::log_cdf((side < 0 ? mean - high_ : low_ - mean) / sd);
  const double log_share = log_near + std::log(q + (1 - q) * std::exp(log_far - log_near));
  return mean + side * sd * normal::quantile_of_log(log_share);
}

double TruncatedConstant::exponential_quantile(double probability) const {
  const double length = logarithmic_ ? std::log(high_ / low_) : high_ - low_;
  double step = probability * length;
  if (slope_ != 0) {
    const double from_peak = slope_ < 0 ? probability : 1 - probability;
    const double kept = std::expm1(-std::abs(slope_) * length);
    step = std::log1p(std::max(from_peak * kept, 0x1p-53 - 1)) / slope_;
  }
  const double start = slope_ > 0 ? high_ : low_;
  return logarithmic_ ? start * std::exp(step) : start + step;
}

}  // namespace locbayes
