// A row's posterior is a mixture of beta or gamma laws. It is handled in u, the log-odds or the log
// of the rate, where the tails of each are log-concave, which suits Newton's method.
#include "shrink/count_law.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "shrink/conjugate.hpp"
#include "support/gamma.hpp"
#include "support/normal.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

struct CountLanes {
  Lanes events, exposure, base, widening, added_variance;
};

// One component's posterior in each lane. `share` is its log until all are known.
struct ConjugateLanes {
  Lanes a, b, share;
};

template <bool kBinomial>
LOCBAYES_INLINE void update_lanes(const PriorComponent& component, const CountLanes& rows,
                                  ConjugateLanes& part) {
  const double odds = simd::exp(component.mean), variance = component.sd * component.sd;
  const double log_weight = simd::log(component.weight);
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < kLanes; ++i) {
    const ConjugateLaw law = conjugate_law<kBinomial>(
        odds * rows.base[i], variance * rows.widening[i] + rows.added_variance[i]);
    const ConjugateLaw after = updated<kBinomial>(law, rows.events[i], rows.exposure[i]);
    part.share[i] = log_weight + log_marginal<kBinomial>(law, rows.events[i], rows.exposure[i]);
    part.a[i] = after.a, part.b[i] = after.b;
  }
}

LOCBAYES_VECTORISED void observe(const PriorMixture& mixture, const CountLanes& rows, bool binomial,
                                 ConjugateLanes* parts) {
  Lanes top, total{};
  std::fill_n(top.values, kLanes, -kInfinity);
  for (std::size_t k = 0; k < mixture.size(); ++k) {
    if (binomial) {
      update_lanes<true>(mixture[k], rows, parts[k]);
    } else {
      update_lanes<false>(mixture[k], rows, parts[k]);
    }
    for (std::size_t i = 0; i < kLanes; ++i) top[i] = simd::max(top[i], parts[k].share[i]);
  }
  for (std::size_t k = 0; k < mixture.size(); ++k) {
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i)
      total[i] += parts[k].share[i] = simd::exp(parts[k].share[i] - top[i]);
  }
  // The rivals keep their joint share, and divide it by their weights alone.
  double rivals = 0;
  Lanes joint{};
  for (std::size_t k = 0; k < mixture.size(); ++k) {
    if (!mixture[k].rival) continue;
    rivals += mixture[k].weight;
    for (std::size_t i = 0; i < kLanes; ++i) joint[i] += parts[k].share[i];
  }
  for (std::size_t k = 0; k < mixture.size(); ++k) {
    const double fixed = mixture[k].rival ? mixture[k].weight / rivals : 0;
    for (std::size_t i = 0; i < kLanes; ++i)
      parts[k].share[i] = (mixture[k].rival ? fixed * joint[i] : parts[k].share[i]) / total[i];
  }
}

// One row's posterior under one component, with the cumulants of u. Those of ln Gamma(a) are near
// ln h, 1/h, -1/h² and 2/h³, with h = a - ½.
struct RatePart {
  RatePart(bool is_beta, ConjugateLaw law, double weight)
      : beta(is_beta), a(law.a), b(law.b), share(weight), least(beta ? std::min(a, b) : a) {
    const double offset = least < 1.5 ? 0 : 0.5;
    const double p = 1 / (a - offset), q = beta ? 1 / (b - offset) : 0;
    const double cubes = offset > 0 ? p * p * p + q * q * q : 0, variance = p + q - cubes / 12;
    mean = simd::log((beta ? q : 1 / b) / p) + (offset > 0 ? (p * p - q * q) / 24 : 0);
    sd = std::sqrt(variance);
    skew = offset > 0 ? (q * q - p * p) / (variance * sd) : 0;
    excess = 2 * cubes / (variance * variance);
  }

  // The Cornish-Fisher expansion
  double rough_quantile(double z) const {
    return mean + sd * (z + skew * (z * z - 1) / 6 + excess * z * (z * z - 3) / 24 -
                        skew * skew * z * (2 * z * z - 5) / 36);
  }

  // Its inverse errs by 1e-4 in z on a shape of 200, where the exact tails are getting slow.
  Tails tails(double u) const {
    constexpr double kNearlyNormal = 200, kFar = 10;
    if (least < kNearlyNormal) return beta ? beta_tails(a, b, u) : gamma_tails(a, u + std::log(b));
    const double w = (u - mean) / sd;
    if (std::abs(w) > kFar) return {w > 0 ? 1.0 : 0.0, w > 0 ? 0.0 : 1.0, 0};
    const double z = w - skew * (w * w - 1) / 6 - excess * w * (w * w - 3) / 24 +
                     skew * skew * w * (4 * w * w - 7) / 36;
    const double outer = normal::cdf(-std::abs(z));
    const double slope = simd::exp(-z * z / 2 - kLogRootTwoPi) * (1 - skew * w / 3) / sd;
    return z < 0 ? Tails{outer, 1 - outer, slope} : Tails{1 - outer, outer, slope};
  }

  bool beta;
  double a, b, share, least;
  double mean, sd, skew, excess;
};

class CountLaw : public RowLaw {
 public:
  CountLaw(const PriorMixture& mixture, const CountRows& rows, double usual_rate)
      : rows_(rows), binomial_(rows.law == ErrorLaw::kBinomial), usual_rate_(usual_rate) {
    for (const PriorComponent& component : mixture) {
      if (component.weight > 0) mixture_.push_back(component);
    }
    lanes_.resize(mixture_.size());
  }

  // Counts repeat, so that most rows can take the interval of an earlier one.
  void arrange(std::vector<std::size_t>& rows) override { known_.resize(rows.size() / 2 + 1); }

  Lanes error(RowBatch batch, const Lanes& estimate) override {
    select(batch);
    Lanes error{};
    for (const ConjugateLanes& part : lanes_) {
      for (std::size_t i = 0; i < kLanes; ++i) {
        // In units of the estimate, so that no square underflows
        const double a = part.a[i], b = part.b[i];
        const double ratio = a / ((binomial_ ? a + b : b) * estimate[i]);
        const double own = binomial_ ? b / (a * (a + b + 1)) : 1 / a;
        if (part.share[i] > 0)
          error[i] += part.share[i] * (own * ratio * ratio + (ratio - 1) * (ratio - 1));
      }
    }
    for (std::size_t i = 0; i < kLanes; ++i) error[i] = estimate[i] * std::sqrt(error[i]);
    return error;
  }

  Lanes above(RowBatch batch, const Lanes& threshold) override {
    select(batch);
    Lanes chance{};
    for (std::size_t i = 0; i < batch.size; ++i) chance[i] = tails_at(i, threshold[i]).above;
    return chance;
  }

  Ends interval(RowBatch batch, double tail, double score) override {
    select(batch);
    Ends ends{};
    for (std::size_t i = 0; i < batch.size; ++i) {
      const Key key{selected_.events[i], selected_.exposure[i], selected_.base[i],
                    selected_.added_variance[i], tail};
      const auto hash = simd::bit_cast<std::uint64_t>(key[0] * kPi + key[1]) * 0x9e3779b97f4a7c15;
      Known& known = known_[(hash >> 32U) % known_.size()];
      if (known.key != key) {
        take_lane(i, 1e-6 * tail);
        known = {key, quantile(tail, score, -1), quantile(tail, score, 1)};
      }
      ends.low[i] = known.low, ends.high[i] = known.high;
    }
    return ends;
  }

  Lanes false_sign_rate(RowBatch batch) override {
    select(batch);
    Lanes rate{};
    for (std::size_t i = 0; i < batch.size; ++i) {
      const Tails sides = tails_at(i, usual_rate_);
      rate[i] = std::min(sides.below, sides.above);
    }
    return rate;
  }

 private:
  using Key = std::array<double, 5>;
  struct Known {
    Key key{};
    double low = 0, high = 0;
  };

  void select(RowBatch batch) {
    for (std::size_t i = 0; i < kLanes; ++i) {
      const Measurement row = rows_.row(batch.row(i));
      selected_.events[i] = row.events, selected_.exposure[i] = row.exposure;
      selected_.base[i] = row.base, selected_.widening[i] = row.widening;
      selected_.added_variance[i] = row.added_variance;
    }
    observe(mixture_, selected_, binomial_, lanes_.data());
  }

  void take_lane(std::size_t i, double least_share) {
    parts_.clear();
    for (const ConjugateLanes& part : lanes_) {
      if (part.share[i] > least_share)
        parts_.emplace_back(binomial_, ConjugateLaw{part.a[i], part.b[i]}, part.share[i]);
    }
  }

  Tails tails(double u) const {
    Tails sum{0, 0, 0};
    for (const RatePart& part : parts_) {
      const Tails own = part.tails(u);
      sum.below += part.share * own.below, sum.above += part.share * own.above;
      sum.slope += part.share * own.slope;
    }
    return sum;
  }

  Tails tails_at(std::size_t lane, double rate) {
    if (rate <= 0) return {0, 1, 0};
    if (rate >= (binomial_ ? 1 : kInfinity)) return {1, 0, 0};
    take_lane(lane, 1e-14);
    return tails(std::log(binomial_ ? rate / (1 - rate) : rate));
  }

  // The rate with `tail` beyond it, on the side of the normal score z.
  double quantile(double tail, double z, double side) const {
    // The last step leaves about the square of this.
    constexpr double kTolerance = 1e-3;
    // A small shape has a tail that falls only as e^(shape · u).
    constexpr double kReach = 40;
    double start = 0;
    Range range{kInfinity, -kInfinity};
    for (const RatePart& part : parts_) {
      const double reach = kReach * (part.sd + 1 / part.least);
      start += part.share * part.rough_quantile(side * z);
      range = {std::min(range.low, part.mean - reach), std::max(range.high, part.mean + reach)};
    }
    range = {std::clamp(range.low, -700.0, 700.0), std::clamp(range.high, -700.0, 700.0)};
    const auto shortfall = [&](double u) {
      const Tails at_u = tails(u);
      const double mass = std::max(side > 0 ? at_u.above : at_u.below, 0.0);
      return std::pair(side * std::log(tail / mass), at_u.slope / mass);
    };
    const double u = find_root(shortfall, start, range, kTolerance);
    return binomial_ ? 1 / (1 + std::exp(-u)) : std::exp(u);
  }

  PriorMixture mixture_;
  CountRows rows_;
  bool binomial_;
  double usual_rate_;
  CountLanes selected_{};
  std::vector<ConjugateLanes> lanes_;
  std::vector<RatePart> parts_;  // of one lane
  std::vector<Known> known_;
};

}  // namespace

std::unique_ptr<RowLaw> count_law(const PriorMixture& mixture, const CountRows& rows,
                                  double usual_rate) {
  return std::make_unique<CountLaw>(mixture, rows, usual_rate);
}

}  // namespace locbayes::shrinkage
