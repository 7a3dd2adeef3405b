// A row's law is the beta or gamma law with the estimate as its mean, and as its variance the
// squared error of the estimate over all plausible priors.
#include "shrink/count_law.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "shrink/columns.hpp"
#include "shrink/count_likelihood.hpp"
#include "support/gamma.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// The mean of ((θ - estimate) / estimate)².
LOCBAYES_VECTORISED Lanes relative_variance(const CountPrior& prior, const Lanes& events,
                                            const Lanes& exposure, const Lanes& estimate) {
  const bool binomial = prior.model == CountModel::kBetaBinomial;
  Lanes sum{};
  for (const PseudoCounts& law : prior.plausible) {
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double k = law.events + events[i], n = law.exposure + exposure[i];
      const double ratio = k / (n * estimate[i]);
      const double own = binomial ? (n - k) / (k * (n + 1)) : 1 / k;
      sum[i] += law.weight * (own * ratio * ratio + (ratio - 1) * (ratio - 1));
    }
  }
  return sum;
}

// Beta(a, b), or a gamma law of shape a if b is infinite. It is handled in u, the log-odds or the
// log of Gamma(a, 1), where both tails are log-concave, which suits Newton's method.
struct Conjugate {
  double mean, a, b;

  Conjugate(bool binomial, double estimate, double relative_variance)
      : mean(estimate), a(1 / relative_variance), b(kInfinity) {
    if (!binomial) return;
    // A beta law's variance is below mean (1 - mean), which only a row without data nears.
    const double worth = std::max((1 - mean) / (mean * relative_variance) - 1, 1e-3);
    a = worth * mean;
    b = worth * std::max(1 - mean, 1e-16);
  }

  bool is_beta() const { return b < kInfinity; }
  Tails tails(double u) const { return is_beta() ? beta_tails(a, b, u) : gamma_tails(a, u); }

  double above(double threshold) const {
    if (threshold <= 0 || (is_beta() && threshold >= 1)) return threshold <= 0 ? 1 : 0;
    return tails(std::log(is_beta() ? threshold / (1 - threshold) : a * (threshold / mean))).above;
  }

  // The Cornish-Fisher expansion. The cumulants of ln Gamma(a) are near ln h, 1/h, -1/h² and 2/h³,
  // with h = a - ½.
  double guess(double z) const {
    if (std::min(a, b) < 1.5)
      return std::log(is_beta() ? a / b : a) + z * std::sqrt(1 / (a + 0.5) + 1 / (b + 0.5));
    const double p = 1 / (a - 0.5), q = 1 / (b - 0.5), cubes = p * p * p + q * q * q;
    const double variance = p + q - cubes / 12, sd = std::sqrt(variance);
    const double skew = (q * q - p * p) / (variance * sd), excess = 2 * cubes / variance / variance;
    return std::log((is_beta() ? q : 1) / p) + (p * p - q * q) / 24 +
           sd * (z + skew * (z * z - 1) / 6 + excess * z * (z * z - 3) / 24 -
                 skew * skew * z * (2 * z * z - 5) / 36);
  }

  // The step from u that adds `mass` to the lower tail, to third order in d = mass / density:
  // d - g d²/2 + (2g² - h) d³/6, where g and h are the log density's first two derivatives.
  double step(double u, double d) const {
    const double x = is_beta() ? 1 / (1 + std::exp(-u)) : std::exp(u);
    const double pull = is_beta() ? (a + b) * x : x;
    const double g = a - pull, h = -pull * (is_beta() ? 1 - x : 1);
    return d * (1 + d * (-g / 2 + d * (2 * g * g - h) / 6));
  }

  // The value with `tail` beyond it, on the side of the normal score z.
  double quantile(double tail, double z, double side) const {
    // The last step leaves about the fourth power of this.
    constexpr double kTolerance = 0.01;
    const auto shortfall = [&](double u) {
      const Tails at_u = tails(u);
      const double mass = std::max(side > 0 ? at_u.above : at_u.below, 0.0);
      const double value = side * std::log(tail / mass);
      if (value == 0 || !(std::abs(value) < 20 * kTolerance))
        return std::pair(value, at_u.slope / mass);
      return std::pair(value, -value / step(u, side * (mass - tail) / at_u.slope));
    };
    const double u = find_root(shortfall, guess(side * z), {-700, 700}, kTolerance);
    return is_beta() ? 1 / (1 + std::exp(-u)) : std::exp(u) / a * mean;
  }
};

class CountLaw : public RowLaw {
 public:
  explicit CountLaw(const ShrunkCounts& data) : data_(data) {}

  // Counts repeat, so that most rows can take the interval of an earlier one.
  void arrange(std::vector<std::size_t>& rows) override { known_.resize(rows.size() / 2 + 1); }

  Lanes error(RowBatch batch, const Lanes& estimate) override {
    Lanes error = select(batch);
    for (std::size_t i = 0; i < kLanes; ++i) error[i] = estimate[i] * std::sqrt(error[i]);
    return error;
  }

  Lanes above(RowBatch batch, const Lanes& threshold) override {
    Lanes chance = select(batch);
    for (std::size_t i = 0; i < batch.size; ++i)
      chance[i] = law(batch.row(i), chance[i]).above(threshold[i]);
    return chance;
  }

  Ends interval(RowBatch batch, double tail, double score) override {
    const Lanes spread = select(batch);
    Ends ends{};
    for (std::size_t i = 0; i < batch.size; ++i) {
      const Conjugate own = law(batch.row(i), spread[i]);
      const std::tuple key(own.mean, spread[i], tail);
      const auto hash = simd::bit_cast<std::uint64_t>(spread[i]) * 0x9e3779b97f4a7c15;
      Known& known = known_[(hash >> 32U) % known_.size()];
      if (known.key != key)
        known = {key, own.quantile(tail, score, -1), own.quantile(tail, score, 1)};
      ends.low[i] = known.low, ends.high[i] = known.high;
    }
    return ends;
  }

  Lanes false_sign_rate(RowBatch batch) override {
    Lanes mean;
    std::fill_n(mean.values, kLanes, data_.prior.best.events / data_.prior.best.exposure);
    Lanes rate = above(batch, mean);
    for (double& higher : rate.values) higher = std::min(higher, 1 - higher);
    return rate;
  }

 private:
  struct Known {
    std::tuple<double, double, double> key;
    double low = 0, high = 0;
  };

  // Returns the rows' relative variances.
  Lanes select(RowBatch batch) const {
    Lanes events{}, exposure{}, estimate;
    for (std::size_t i = 0; i < kLanes; ++i) {
      const std::size_t row = batch.row(i);
      const double k = data_.events[row], n = at(data_.exposure, row);
      if (is_informative(k, n)) events[i] = k, exposure[i] = n;
      estimate[i] = data_.estimate[row];
    }
    return relative_variance(data_.prior, events, exposure, estimate);
  }

  Conjugate law(std::size_t row, double relative_variance) const {
    const bool binomial = data_.prior.model == CountModel::kBetaBinomial;
    return {binomial, data_.estimate[row], relative_variance};
  }

  const ShrunkCounts& data_;
  std::vector<Known> known_;
};

}  // namespace

std::unique_ptr<RowLaw> count_law(const ShrunkCounts& data) {
  return std::make_unique<CountLaw>(data);
}

}  // namespace locbayes::shrinkage
