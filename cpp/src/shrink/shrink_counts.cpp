#include "locbayes/shrink_counts.hpp"

#include <algorithm>
#include <cmath>

#include "shrink/columns.hpp"
#include "shrink/count_prior.hpp"
#include "shrink/row_law.hpp"
#include "shrink/search.hpp"
#include "support/gamma.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/root.hpp"

namespace locbayes {
namespace {

using shrinkage::at;

void check_counts(bool binomial, Values events, Values exposure) {
  // Beyond these the log-likelihood, a difference of huge terms, is too rough to maximise.
  constexpr double kMostEvents = 1e12;
  constexpr double kWidestExposure = 1e200;
  const char* events_name = binomial ? "successes" : "counts";
  const char* exposure_name = binomial ? "trials" : "exposure";
  require(!events.empty(), events_name, " is empty: give at least one count");
  shrinkage::check_length(exposure, exposure_name, events.size());
  for (std::size_t row = 0; row < events.size(); ++row) {
    const double k = events[row], n = at(exposure, row);
    if (k < 0 || k > kMostEvents) {
      refuse(events_name, " is ", k, " at row ", row, ": give a count from 0 to 1e12, or NaN");
    }
    if (n < 0 || n > (binomial ? kMostEvents : kWidestExposure) ||
        (n > 0 && n < 1 / kWidestExposure)) {
      refuse(exposure_name, " is ", n, " at row ", row, ": give 0, NaN, or a positive number ",
             binomial ? "up to 1e12" : "from 1e-200 to 1e200");
    }
    if (binomial ? k > n : k > 0 && n == 0) {
      refuse(events_name, " is ", k, " at row ", row, ", where ", exposure_name, " is ", n,
             ", which is impossible: check that row, and the order of the arguments");
    }
  }
}

void check_prior(const CountPrior& prior, CountModel model) {
  require(prior.model == model,
          "prior was fitted to the other kind of count: pass a beta prior to "
          "shrink_rates, and a gamma prior to shrink_counts");
  const auto valid = [&](const PseudoCounts& law) {
    return law.weight >= 0 && law.events > 0 && std::isfinite(law.events + law.exposure) &&
           law.exposure > (model == CountModel::kBetaBinomial ? law.events : 0);
  };
  require(valid(prior.best) && !prior.plausible.empty() &&
              std::all_of(prior.plausible.begin(), prior.plausible.end(), valid),
          "prior is not a distribution: pass the prior of an earlier result, unchanged");
}

PseudoCounts updated(PseudoCounts law, const ShrunkCounts& data, std::size_t row) {
  const double k = data.events[row], n = at(data.exposure, row);
  return shrinkage::is_informative(k, n)
             ? PseudoCounts{law.weight, law.events + k, law.exposure + n}
             : law;
}

// The beta or gamma law with the estimate as its mean, and as its variance the squared error of
// the estimate over all plausible priors.
class CountLaw : public shrinkage::RowLaw {
 public:
  explicit CountLaw(const ShrunkCounts& data)
      : data_(data), binomial_(data.prior.model == CountModel::kBetaBinomial) {}

  void select(std::size_t row) override {
    mean_ = data_.estimate[row];
    relative_variance_ = 0;
    for (const PseudoCounts& prior : data_.prior.plausible) {
      const PseudoCounts law = updated(prior, data_, row);
      const double mean = law.events / law.exposure, ratio = mean / mean_;
      const double own = binomial_ ? (1 - mean) / (mean * (law.exposure + 1)) : 1 / law.events;
      relative_variance_ += law.weight * (own * ratio * ratio + (ratio - 1) * (ratio - 1));
    }
    // A beta law's variance is below mean (1 - mean), which only a row without data nears.
    const double worth = std::max((1 - mean_) / (mean_ * relative_variance_) - 1, 1e-3);
    a_ = binomial_ ? worth * mean_ : 1 / relative_variance_;
    b_ = binomial_ ? worth * std::max(1 - mean_, 1e-16) : kInfinity;
  }

  double error(double) override { return mean_ * std::sqrt(relative_variance_); }

  double above(double threshold) override {
    if (threshold <= 0 || (binomial_ && threshold >= 1)) return threshold <= 0 ? 1 : 0;
    return tails(std::log(binomial_ ? threshold / (1 - threshold) : a_ * (threshold / mean_)))
        .above;
  }

  // In u, the log or the log-odds, both tails are log-concave, which suits Newton's method.
  double quantile(double tail, bool upper) override {
    const double side = upper ? 1 : -1;
    const auto shortfall = [&](double u) {
      const Tails at_u = tails(u);
      const double mass = std::max(upper ? at_u.above : at_u.below, 0.0);
      return std::pair(side * std::log(tail / mass), at_u.slope / mass);
    };
    if (tail != last_tail_) last_tail_ = tail, normal_score_ = -normal::quantile(tail);
    const double start = std::log(binomial_ ? a_ / b_ : a_) +
                         side * normal_score_ * std::sqrt(1 / (a_ + 0.5) + 1 / (b_ + 0.5));
    const double u = find_root(shortfall, start, {-700, 700}, 1e-5);
    return binomial_ ? 1 / (1 + std::exp(-u)) : std::exp(u) / a_ * mean_;
  }

  double false_sign_rate() override {
    const double higher = above(data_.prior.best.events / data_.prior.best.exposure);
    return std::min(higher, 1 - higher);
  }

 private:
  Tails tails(double u) const { return binomial_ ? beta_tails(a_, b_, u) : gamma_tails(a_, u); }

  const ShrunkCounts& data_;
  bool binomial_;
  double mean_ = 0, relative_variance_ = 0, a_ = 1, b_ = 1;
  double last_tail_ = 0, normal_score_ = 0;
};

}  // namespace

ShrunkCounts::ShrunkCounts(CountModel model, Values events_in, Values exposure_in,
                           const CountOptions& options)
    : ShrunkRows(options.threads),
      events(events_in.begin(), events_in.end()),
      exposure(exposure_in.begin(), exposure_in.end()) {
  check_counts(model == CountModel::kBetaBinomial, events, exposure);
  if (options.prior) check_prior(*options.prior, model);
  const shrinkage::CountLikelihood likelihood(model, events, exposure);
  prior = options.prior ? *options.prior : likelihood.fit();
  log_likelihood = likelihood.at(prior.best);
  estimate.resize(events.size());
  for (std::size_t row = 0; row < events.size(); ++row) {
    const PseudoCounts posterior = updated(prior.best, *this, row);
    estimate[row] = posterior.events / posterior.exposure;
  }
}

std::unique_ptr<shrinkage::RowLaw> ShrunkCounts::row_law() const {
  return std::make_unique<CountLaw>(*this);
}

}  // namespace locbayes
