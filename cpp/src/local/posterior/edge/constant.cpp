#include "local/posterior/edge/constant.hpp"

#include <cmath>
#include <utility>

#include "local/posterior/edge/power_mixture.hpp"
#include "local/posterior/power_tails.hpp"

namespace locbayes {
namespace {

// What all the rows of a sliding window allow. Each row is visited twice.
class SlidingLimits {
 public:
  SlidingLimits(const Sample& sample, const LimitRule& rule) : sample_(sample), rule_(rule) {}

  Range of(const Neighbourhood& window) {
    if (window.first < first_ || window.first >= pivot_ || window.last < last_) {
      first_ = window.first;
      pivot_ = last_ = window.last;
      up_to_pivot_.resize(window.count());
      Range running = after_pivot_ = {};
      for (Index row = pivot_ - 1; row >= first_; --row) {
        up_to_pivot_[row - first_] = running = narrowed(running, row);
      }
    }
    for (; last_ < window.last; ++last_) after_pivot_ = narrowed(after_pivot_, last_);
    const Range& before = up_to_pivot_[window.first - first_];
    return {simd::max(before.low, after_pivot_.low), simd::min(before.high, after_pivot_.high)};
  }

 private:
  Range narrowed(const Range& range, Index row) const {
    const RowLimits limits = rule_(sample_, row);
    return {simd::max(range.low, limits.low), simd::min(range.high, limits.high)};
  }

  const Sample& sample_;
  LimitRule rule_;
  Index first_ = 0, pivot_ = 0, last_ = 0;
  // For the rows from each one up to the pivot, and for those from there up to `last_`.
  Buffer<Range> up_to_pivot_;
  Range after_pivot_;
};

class BandConstant : public Posterior {
 public:
  BandConstant(const Sample& sample, const LimitRule& rule, std::unique_ptr<Posterior> general)
      : rule_(rule), limits_(sample, rule), general_(std::move(general)) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    range_ = limits_.of(window);
    flat_ = range_.high - range_.low > rule_.thinnest(std::abs(range_.low));
    if (!flat_) return general_->fit(window);
    return {quantile(0.5), (range_.high - range_.low) / std::sqrt(12.0)};
  }
  double quantile(double probability) override {
    if (!flat_) return general_->quantile(probability);
    return rule_.offset + (range_.low + probability * (range_.high - range_.low));
  }
  double coefficient(int p) override { return general_->coefficient(p); }

  bool is_empty(const Neighbourhood& window) override {
    const Range range = limits_.of(window);
    const double thinnest = rule_.thinnest(std::abs(range.low));
    return range.high - range.low <= thinnest &&
           (range.high - range.low < -thinnest || general_->is_empty(window));
  }
  bool surely_agrees(const Neighbourhood& /*window*/, double /*wider*/, double sds) override {
    return spans_convex_body(1, sds);
  }

 private:
  LimitRule rule_;
  SlidingLimits limits_;
  std::unique_ptr<Posterior> general_;
  Range range_;
  bool flat_ = false;
};

// P(θ > τ) = (max y / τ)^κ
class CeilingConstant : public Posterior {
 public:
  CeilingConstant(const Sample& sample, const LimitRule& rule, const LocalModel& model,
                  std::unique_ptr<Posterior> general)
      : sample_(sample), model_(model), limits_(sample, rule), general_(std::move(general)) {}

  WindowEstimate fit(const Neighbourhood& window) override {
    pareto_ = !lacks_variance(1 / model_.m, model_.size, sample_, window);
    if (!pareto_) return general_->fit(window);
    highest_ = limits_.of(window).low;
    kappa_ = ceiling_kappa(model_, window);
    return {highest_ * std::exp2(1 / kappa_),
            highest_ * std::sqrt(kappa_ / (kappa_ - 2)) / (kappa_ - 1)};
  }
  double quantile(double probability) override {
    if (!pareto_) return general_->quantile(probability);
    return highest_ * std::pow(1 - probability, -1 / kappa_);
  }
  double coefficient(int p) override { return general_->coefficient(p); }

  // The median lies between max y and 1 sd above it, and sd ≥ max y / κ.
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    const double highest = limits_.of(window).low;
    return std::abs(wider - highest) * ceiling_kappa(model_, window) <= (sds - 1) * highest &&
           !lacks_variance(1 / model_.m, model_.size, sample_, window);
  }

 private:
  const Sample& sample_;
  LocalModel model_;
  SlidingLimits limits_;
  std::unique_ptr<Posterior> general_;
  bool pareto_ = false;
  double highest_ = 0;
  double kappa_ = 0;
};

}  // namespace

std::unique_ptr<Posterior> band_constant(const Sample& sample, const LimitRule& rule,
                                         std::unique_ptr<Posterior> general) {
  return std::make_unique<BandConstant>(sample, rule, std::move(general));
}

std::unique_ptr<Posterior> ceiling_constant(const Sample& sample, const LimitRule& rule,
                                            const LocalModel& model,
                                            std::unique_ptr<Posterior> general) {
  return std::make_unique<CeilingConstant>(sample, rule, model, std::move(general));
}

}  // namespace locbayes
