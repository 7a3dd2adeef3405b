#include "support/gamma.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/normal.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// The expansions below take about √shape terms; from here the law is all but normal.
constexpr double kNearlyNormal = 1e5;
constexpr int kMostTerms = 20000;

// ln Γ(a) - [(a - ½) ln a - a + ½ ln 2π], for a ≥ 12
double stirling_rest(double a) {
  const double r = 1 / (a * a);
  return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r / 1188)))) / a;
}

// b₀ + a₁/(b₁ + a₂/(b₂ + ...)) by Lentz's method, where term(j) is (aⱼ, bⱼ).
template <class Term>
double continued_fraction(double first, const Term& term) {
  double value = first, c = first, d = 0;
  for (int j = 1; j < kMostTerms; ++j) {
    const auto [a, b] = term(j);
    d = 1 / (b + a * d);
    c = b + a / c;
    value *= c * d;
    if (std::abs(c * d - 1) < 1e-14) break;
  }
  return value;
}

// The log of a Gamma(a) variable less that of a Gamma(b) one, by the Cornish-Fisher expansion.
Tails nearly_normal_tails(double a, double b, double gap) {
  const double sd = std::sqrt(1 / a + 1 / b);
  const double skew = (1 / (b * b) - 1 / (a * a)) / (sd * sd * sd);
  const double plain = std::clamp((gap + 0.5 / a - 0.5 / b) / sd, -40.0, 40.0);
  const double z = plain - skew * (plain * plain - 1) / 6;
  return {normal::cdf(z), normal::cdf(-z), std::exp(-z * z / 2) / (sd * std::sqrt(2 * kPi))};
}

Tails mirrored(Tails tails) { return {tails.above, tails.below, tails.slope}; }

double log_logistic(double u) { return std::min(u, 0.0) - std::log1p(std::exp(-std::abs(u))); }

}  // namespace

double log_rising(double a, double k) {
  double ratio = 1, logs = 0;
  while (a < 12) {
    ratio *= a / (a + k);
    if (ratio < 1e-100) logs += std::log(std::exchange(ratio, 1));
    a += 1;
  }
  return logs + std::log(ratio) + (a - 0.5) * std::log1p(k / a) + k * (std::log(a + k) - 1) +
         stirling_rest(a + k) - stirling_rest(a);
}

Tails gamma_tails(double shape, double u) {
  if (shape > kNearlyNormal) return nearly_normal_tails(shape, kInfinity, u - std::log(shape));
  const double x = std::exp(u);
  if (std::isinf(x)) return {1, 0, 0};
  const double slope = std::exp(shape * u - x - log_gamma(shape));
  if (x < shape + 1) {
    // P = slope · Σ xʲ / (a (a + 1) ... (a + j))
    double term = 1 / shape, sum = term;
    for (int j = 1; term > 1e-16 * sum; ++j) sum += term *= x / (shape + j);
    return {slope * sum, 1 - slope * sum, slope};
  }
  const double above = slope / continued_fraction(x + 1 - shape, [&](int j) {
                         return std::pair(j * (shape - j), x + 2 * j + 1 - shape);
                       });
  return {1 - above, above, slope};
}

Tails beta_tails(double a, double b, double u) {
  if (a > b) return mirrored(beta_tails(b, a, -u));
  if (a > kNearlyNormal) return nearly_normal_tails(a, b, u - std::log(a / b));
  // The odds are Gamma(a) / Gamma(b), and the second is then constant.
  if (b > 1e9 * (1 + a)) return gamma_tails(a, u + std::log(b));
  const double log_x = log_logistic(u), log_rest = log_logistic(-u);
  const double slope = std::exp(a * log_x + b * log_rest + log_rising(b, a) - log_gamma(a));
  const auto lower_tail = [slope](double p, double q, double x) {
    return slope / p / continued_fraction(1, [&](int j) {
             const int m = j / 2;
             const double top = j % 2 == 0 ? m * (q - m) : -(p + m) * (p + q + m);
             return std::pair(top * x / ((p + j - 1) * (p + j)), 1.0);
           });
  };
  // The fraction converges fast on the near side of the mean.
  const bool left = u < std::log((a + 1) / (b + 1));
  const double tail =
      left ? lower_tail(a, b, std::exp(log_x)) : lower_tail(b, a, std::exp(log_rest));
  const Tails near{tail, 1 - tail, slope};
  return left ? near : mirrored(near);
}

}  // namespace locbayes
