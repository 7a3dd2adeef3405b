#include "shrink/count_prior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/columns.hpp"
#include "shrink/search.hpp"
#include "support/gamma.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/sort.hpp"

namespace locbayes::shrinkage {
namespace {

using Tally = std::vector<std::pair<double, double>>;
constexpr std::size_t kBetweenCheckpoints = 1 << 16;

// Adds up the second members of pairs whose first members are equal.
Tally merge(const Tally& pairs) {
  struct Entry {
    double x, amount;
  };
  Buffer<Entry> entries(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) entries[i] = {pairs[i].first, pairs[i].second};
  sort_by_x(entries, [](const Entry& a, const Entry& b) { return a.x < b.x; }, 1);
  Tally merged;
  for (const Entry& entry : entries) {
    if (merged.empty() || merged.back().first != entry.x) merged.emplace_back(entry.x, 0);
    merged.back().second += entry.amount;
  }
  return merged;
}

double sum_rising(const Tally& tally, double start) {
  double sum = 0;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    if (i % kBetweenCheckpoints == 0) checkpoint();
    sum += tally[i].second * log_rising(start, tally[i].first);
  }
  return sum;
}

// Σ (shape · times + events) ln(1 + exposure / rate)
LOCBAYES_VECTORISED double sum_dilution(const Tally& exposures, Values events, double shape,
                                        double rate) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < events.size(); ++i) {
    const double ratio = exposures[i].first / rate;
    const double rounded = 1 + ratio;
    sum += (shape * exposures[i].second + events[i]) *
           (simd::log(rounded) + (ratio - (rounded - 1)) / rounded);
  }
  return sum;
}

}  // namespace

CountLikelihood::CountLikelihood(CountModel model, Values events, Values exposure) : model_(model) {
  const bool binomial = model == CountModel::kBetaBinomial;
  Tally paired;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (row % kBetweenCheckpoints == 0) checkpoint();
    const double k = events[row], n = shrinkage::at(exposure, row);
    if (!is_informative(k, n)) continue;
    rows_ += 1, total_events_ += k, total_exposure_ += n;
    events_.emplace_back(k, 1);
    exposures_.emplace_back(n, 1);
    (binomial ? failures_ : paired).push_back(binomial ? std::pair(n - k, 1.0) : std::pair(n, k));
  }
  for (Tally* tally : {&events_, &failures_, &exposures_, &paired}) *tally = merge(*tally);
  constant_ = (binomial ? sum_rising(exposures_, 1) : 0) - sum_rising(events_, 1) -
              sum_rising(failures_, 1);
  for (const auto& [n, k] : paired) {
    events_by_exposure_.push_back(k);
    constant_ += k * std::log(n);
  }
}

// With (a)ₖ = Γ(a + k)/Γ(a), k events in n have the probability
//   C(n, k) (a)ₖ (b)ₙ₋ₖ / (a + b)ₙ   or   (a)ₖ/k! · (n/r)ᵏ / (1 + n/r)^(a + k).
double CountLikelihood::at(const PseudoCounts& prior) const {
  const double shared = constant_ + sum_rising(events_, prior.events);
  if (model_ == CountModel::kBetaBinomial) {
    return shared + sum_rising(failures_, prior.exposure - prior.events) -
           sum_rising(exposures_, prior.exposure);
  }
  return shared - total_events_ * std::log(prior.exposure) -
         sum_dilution(exposures_, events_by_exposure_, prior.events, prior.exposure);
}

// `level` is the log-odds of the prior mean, or its log, and `spread` is about the sd on that
// scale: spread² = 1/a + 1/b for a beta law, and 1/a for a gamma law. So rare events get one prior
// in both.
PseudoCounts CountLikelihood::prior_at(double level, double spread) const {
  const double worth = 1 / (spread * spread);
  if (model_ == CountModel::kBetaBinomial) {
    const double events = worth * (1 + std::exp(level));
    return {1, events, events * (1 + std::exp(-level))};
  }
  return {1, worth, worth * std::exp(-level)};
}

// About the level: the sum over rows of 1 / (the variance of the raw rate, on the level's scale).
double CountLikelihood::information(const PseudoCounts& prior) const {
  double sum = 0;
  for (const auto& [n, times] : exposures_) sum += times * n / (n + prior.exposure);
  const double mean = prior.events / prior.exposure;
  const bool binomial = model_ == CountModel::kBetaBinomial;
  return 0.5 + sum * (binomial ? mean * (1 - mean) * (prior.exposure + 1) : prior.events);
}

CountPrior CountLikelihood::fit() const {
  const bool binomial = model_ == CountModel::kBetaBinomial;
  require(rows_ > 0, "no row has both a count and positive ", binomial ? "trials" : "exposure",
          " to fit a prior to: give some, or a fitted prior");
  const double pooled =
      std::log(total_events_ + 0.5) -
      std::log(binomial ? total_exposure_ - total_events_ + 0.5 : total_exposure_);
  const Range levels = binomial ? Range{-60, 30} : Range{pooled - 60, pooled + 60};
  // spread = resolution · sinh u, where the resolution is the spread that one row can just show.
  const double failing = binomial ? 1 - total_events_ / total_exposure_ : 1;
  const double resolution = 1 / std::sqrt(1 + total_events_ * failing / rows_);
  const auto spread_at = [&](double u) { return resolution * std::sinh(u); };
  const Range range{1e-4, std::asinh(1e3 / resolution)};

  double level = pooled;  // each search starts where the last one ended
  const auto fit_level = [&](double u) {
    // Jeffreys' half event, and half failure, keep the mean off 0 and 1. The gamma law's half event
    // is paid for by as much exposure, so that it cannot run off when no event was seen.
    const auto height = [&](double trial) {
      const double excess = binomial ? trial : trial - pooled;
      return at(prior_at(trial, spread_at(u))) + excess / 2 - std::log1p(std::exp(excess));
    };
    const double step = 1 / std::sqrt(information(prior_at(level, spread_at(u))));
    const Peak peak = maximise(height, level, step, levels, 0.05);
    level = peak.place;
    return peak.height;
  };
  // 2.5 is the usual scale of a weak prior on log-odds.
  const double typical = binomial ? 2.5 : 1;
  // The level is integrated out by Laplace's method, and the spread has a half-Cauchy prior.
  const auto log_posterior = [&](double u) {
    const double height = fit_level(u), spread = spread_at(u);
    return height - std::log(information(prior_at(level, spread))) / 2 +
           std::log(std::cosh(u) / (typical * typical + spread * spread));
  };
  const double mode = maximise(log_posterior, std::asinh(0.5 / resolution), 0.3, range, 0.1).place;
  const std::vector<Node> nodes = discretise(log_posterior, mode, 1 / std::sqrt(rows_), range);

  CountPrior prior{model_, {}, {}};
  double total = 0;
  for (const Node& node : nodes) {
    fit_level(node.place);
    const double spread = spread_at(node.place);
    const double error = 1 / std::sqrt(information(prior_at(level, spread)));
    // Each row helped to fit the prior that it is then judged by, and so favours a narrow one. The
    // factor error³ gives back three degrees of freedom.
    for (const double side : {-error, error}) {
      prior.plausible.push_back(prior_at(level + side, spread));
      total += prior.plausible.back().weight = node.weight * error * error * error;
    }
  }
  for (PseudoCounts& law : prior.plausible) law.weight /= total;
  const double middle = median(nodes);
  fit_level(middle);
  prior.best = prior_at(level, spread_at(middle));
  return prior;
}

}  // namespace locbayes::shrinkage
