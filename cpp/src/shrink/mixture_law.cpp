#include "shrink/mixture_law.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "shrink/mixture_posterior.hpp"
#include "shrink/mixture_quantile.hpp"
#include "support/simd.hpp"
#include "support/sort.hpp"

namespace locbayes::shrinkage {
namespace {

// Takes rows to the prior's scale and back, and answers for the exact ones itself.
class MixtureLaw : public RowLaw {
 public:
  MixtureLaw(const PriorMixture& mixture, const ScaledRows& rows)
      : rows_(rows), posterior_(mixture, rows.law()) {}

  // Rows that are alike need the same parts of the prior, and equally many steps.
  void arrange(std::vector<std::size_t>& rows) override {
    constexpr std::size_t kFewParts = 8;
    if (posterior_.normals.size() + posterior_.steps.size() <= kFewParts) return;
    struct RowByX {
      double x;
      std::size_t row;
    };
    // By doublings of the variance, and then by x, squeezed between -½ and ½.
    Buffer<RowByX> keyed(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const WeightedPoint own = point(rows[i], rows_.unit(rows[i]));
      const auto doublings =
          static_cast<double>(simd::bit_cast<std::uint64_t>(own.variance) >> 52U);
      keyed[i] = {doublings + own.x / (2 * std::abs(own.x) + 4 * std::sqrt(own.variance)), rows[i]};
    }
    sort_by_x(keyed, [](const RowByX& a, const RowByX& b) { return a.x < b.x; }, 1);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = keyed[i].row;
  }

  Lanes error(RowBatch batch, const Lanes& estimate) override {
    select(batch);
    Lanes error = posterior_.moments(scaled(estimate)).second;
    for (std::size_t i = 0; i < kLanes; ++i)
      error[i] = exact_[i] ? 0 : unit_[i] * std::sqrt(error[i]);
    return error;
  }

  Lanes above(RowBatch batch, const Lanes& threshold) override {
    select(batch);
    const Lanes u = scaled(threshold);
    Lanes mass = posterior_.tail(u, 1).mass;
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (exact_[i] || std::isinf(u[i])) mass[i] = centre_[i] > threshold[i] ? 1 : 0;
    }
    return mass;
  }

  Ends interval(RowBatch batch, double tail, double score) override {
    select(batch, 1e-9 * tail);
    Ends ends = equal_tails(posterior_, tail, score);
    for (Lanes* end : {&ends.low, &ends.high}) {
      for (std::size_t i = 0; i < kLanes; ++i)
        (*end)[i] = centre_[i] + (exact_[i] ? 0 : unit_[i] * (*end)[i]);
    }
    return ends;
  }

  // An atom at 0 makes either sign wrong.
  Lanes false_sign_rate(RowBatch batch) override {
    select(batch);
    Lanes zero = scaled({}), rate{};
    for (const NormalPart& normal : posterior_.normals) {
      for (std::size_t i = 0; normal.atom && i < kLanes; ++i) {
        if (normal.variance[i] == 0 && normal.mean[i] == zero[i]) rate[i] += normal.share[i];
      }
    }
    const Lanes positive = posterior_.tail(zero, 1).mass;
    for (double& place : zero.values) place = -place;
    const Lanes negative = posterior_.tail(zero, -1).mass;
    for (std::size_t i = 0; i < kLanes; ++i) {
      rate[i] += std::min(positive[i], negative[i]);
      if (exact_[i]) rate[i] = centre_[i] == 0 ? 1 : 0;
    }
    return rate;
  }

 private:
  WeightedPoint point(std::size_t row, double unit) const {
    return rows_.is_exact(row) ? WeightedPoint{} : rows_.point(row, unit);
  }

  // The least share must keep products with it from being slow, subnormal numbers.
  void select(RowBatch batch, double least_share = 1e-100) {
    for (std::size_t i = 0; i < kLanes; ++i) {
      const std::size_t row = batch.row(i);
      exact_[i] = rows_.is_exact(row);
      centre_[i] = exact_[i] ? rows_.x[row] : at(rows_.centre, row);
      unit_[i] = rows_.unit(row);
      const WeightedPoint own = point(row, unit_[i]);
      const double added_sd = at(rows_.centre_sd, row) / unit_[i];
      posterior_.x[i] = own.x;
      posterior_.variance[i] = own.variance;
      posterior_.inverse_df[i] = own.inverse_df;
      posterior_.added_variance[i] = added_sd * added_sd;
    }
    posterior_.observe(least_share);
  }

  Lanes scaled(const Lanes& values) const {
    Lanes result;
    for (std::size_t i = 0; i < kLanes; ++i) result[i] = (values[i] - centre_[i]) / unit_[i];
    return result;
  }

  ScaledRows rows_;
  MixturePosterior posterior_;
  Lanes centre_{}, unit_{};
  bool exact_[kLanes] = {};
};

}  // namespace

std::unique_ptr<RowLaw> mixture_law(const PriorMixture& mixture, const ScaledRows& rows) {
  return std::make_unique<MixtureLaw>(mixture, rows);
}

}  // namespace locbayes::shrinkage
