#include "shrink/count_prior.hpp"

#include <cmath>
#include <vector>

#include "shrink/count_likelihood.hpp"
#include "shrink/search.hpp"
#include "support/require.hpp"

namespace locbayes::shrinkage {
namespace {

// `level` is the log-odds of the prior mean, or its log, and `spread` is about the sd on that
// scale: spread² = 1/a + 1/b for a beta law, and 1/a for a gamma law. So rare events get one prior
// in both.
PseudoCounts prior_of(bool binomial, double level, double spread) {
  const double worth = 1 / (spread * spread);
  if (binomial) {
    const double events = worth * (1 + std::exp(level));
    return {1, events, events * (1 + std::exp(-level))};
  }
  return {1, worth, worth * std::exp(-level)};
}

// About the level: the sum over rows of 1 / (the variance of the raw rate, on the level's scale).
double information(const CountSummary& data, const PseudoCounts& prior) {
  double sum = 0;
  for (std::size_t i = 0; i < data.exposures.value.size(); ++i) {
    const double n = data.exposures.value[i];
    sum += data.exposures.weight[i] * n / (n + prior.exposure);
  }
  const double mean = prior.events / prior.exposure;
  return 0.5 + sum * (data.binomial ? mean * (1 - mean) * (prior.exposure + 1) : prior.events);
}

}  // namespace

CountPrior fit_count_prior(CountModel model, Values events, Values exposure) {
  const CountSummary data(model, events, exposure);
  const bool binomial = data.binomial;
  const auto prior_at = [&](double level, double spread) {
    return prior_of(binomial, level, spread);
  };
  require(data.rows > 0, "no row has both a count and positive ", binomial ? "trials" : "exposure",
          " to fit a prior to: give some, or a fitted prior");
  const double pooled =
      std::log(data.total_events + 0.5) -
      std::log(binomial ? data.total_exposure - data.total_events + 0.5 : data.total_exposure);
  const Range levels = binomial ? Range{-60, 30} : Range{pooled - 60, pooled + 60};
  // spread = resolution · sinh u, where the resolution is the spread that one row can just show.
  const double failing = binomial ? 1 - data.total_events / data.total_exposure : 1;
  const double resolution = 1 / std::sqrt(1 + data.total_events * failing / data.rows);
  const auto spread_at = [&](double u) { return resolution * std::sinh(u); };
  const Range range{1e-4, std::asinh(1e3 / resolution)};

  double level = pooled;  // each search starts where the last one ended
  const auto fit_level = [&](double u) {
    // Jeffreys' half event, and half failure, keep the mean off 0 and 1. The gamma law's half event
    // is paid for by as much exposure, so that it cannot run off when no event was seen.
    const auto height = [&](double trial) {
      const double excess = binomial ? trial : trial - pooled;
      return data.log_likelihood(prior_at(trial, spread_at(u))) + excess / 2 -
             std::log1p(std::exp(excess));
    };
    const double step = 1 / std::sqrt(information(data, prior_at(level, spread_at(u))));
    const Peak peak = maximise(height, level, step, levels, 0.05);
    level = peak.place;
    return peak.height;
  };
  // 2.5 is the usual scale of a weak prior on log-odds.
  const double typical = binomial ? 2.5 : 1;
  // The level is integrated out by Laplace's method, and the spread has a half-Cauchy prior.
  const auto log_posterior = [&](double u) {
    const double height = fit_level(u), spread = spread_at(u);
    return height - std::log(information(data, prior_at(level, spread))) / 2 +
           std::log(std::cosh(u) / (typical * typical + spread * spread));
  };
  const double mode = maximise(log_posterior, std::asinh(0.5 / resolution), 0.3, range, 0.1).place;
  const std::vector<WeightedPlace> nodes =
      discretise(log_posterior, mode, 1 / std::sqrt(data.rows), range);

  CountPrior prior{model, {}, {}};
  double total = 0;
  for (const WeightedPlace& node : nodes) {
    fit_level(node.place);
    const double spread = spread_at(node.place);
    const double error = 1 / std::sqrt(information(data, prior_at(level, spread)));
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
