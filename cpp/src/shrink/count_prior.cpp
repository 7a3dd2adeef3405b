#include "shrink/count_prior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "shrink/choice.hpp"
#include "shrink/columns.hpp"
#include "shrink/count_rows.hpp"
#include "shrink/count_spread.hpp"
#include "shrink/count_trend.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"
#include "support/require.hpp"

namespace locbayes::shrinkage {
namespace {

struct InformativeRows {
  std::vector<double> events, exposure, covariates;
};

InformativeRows informative_rows(Values events, Values exposure, Values covariates) {
  const std::size_t columns = covariates.size() / events.size();
  InformativeRows rows;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (row % 4096 == 0) checkpoint();
    if (!is_informative(events[row], at(exposure, row))) continue;
    rows.events.push_back(events[row]);
    rows.exposure.push_back(at(exposure, row));
    const Values own = covariates.subspan(row * columns, columns);
    rows.covariates.insert(rows.covariates.end(), own.begin(), own.end());
  }
  return rows;
}

// The median of the rows' own levels. One with no events, or no failures, gives only a bound, and
// takes the pooled level if that is within it.
double typical_level(const CountRows& rows) {
  const double events = std::accumulate(rows.events.begin(), rows.events.end(), 0.0);
  const double exposure = std::accumulate(rows.exposure.begin(), rows.exposure.end(), 0.0);
  const double pooled = CountRows{rows.law, {&events, 1}, {&exposure, 1}}.own_level(0);
  std::vector<double> levels(rows.events.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (i % 4096 == 0) checkpoint();
    levels[i] = rows.own_level(i);
    if (rows.events[i] == 0) levels[i] = std::min(levels[i], pooled);
    if (rows.law == ErrorLaw::kBinomial && rows.events[i] == rows.exposure[i])
      levels[i] = std::max(levels[i], pooled);
  }
  return select_median(levels);
}

// One beta or gamma law misplaces the mean of a prior of another shape, and understates its spread.
// So its posterior is moved to the fitted mean, and is no narrower than the fitted spread allows.
void fit_pooled_rate(const WeightedPoints& sample, int slopes, CountPrior& prior) {
  prior.on_link.pooled = pooled_mean(sample, slopes);
  const bool binomial = sample.law == ErrorLaw::kBinomial;
  const double mean = prior.mean(), failing = binomial ? 1 - mean : 1;
  const double level = std::log(mean / failing) - prior.on_link.target.value_or(0);
  const double relative = std::pow(prior.sd() / mean, 2);
  const double spread =
      relative / (binomial ? failing * std::max(failing - relative * mean, 1e-9) : 1);
  const double least_sd = 1 / std::sqrt(sample.information(level, std::sqrt(spread)) + 0.25);
  for (PriorComponent& part : prior.on_link.pooled)
    part.mean = level, part.sd = std::max(part.sd, least_sd);
}

}  // namespace

CountPrior fit_count_prior(CountModel model, Values events, Values exposure, Values covariates,
                           std::string family) {
  const ErrorLaw law = law_of(model);
  const bool binomial = law == ErrorLaw::kBinomial;
  const std::string conjugate = binomial ? "beta" : "gamma";
  if (family.empty()) family = "auto";
  if (family != conjugate) check_family(family, conjugate);
  const InformativeRows rows = informative_rows(events, exposure, covariates);
  require(!rows.events.empty(), "no row has both a count and positive ",
          binomial ? "trials" : "exposure", " to fit a prior to: give some, or a fitted prior");

  // With no event at all, or no failure, the rows show no shape.
  const bool none = *std::max_element(rows.events.begin(), rows.events.end()) == 0;
  if (family == "auto" && (none || (binomial && rows.events == rows.exposure))) family = conjugate;

  CountPrior prior;
  prior.model = model;
  prior.on_link.target = typical_level({law, rows.events, rows.exposure});
  Centring centring;
  const std::vector<double> centre = fit_count_trend(rows.events, rows.exposure, rows.covariates,
                                                     family == "auto", prior, centring);
  WeightedPoints sample = summarise(CountRows{law, rows.events, rows.exposure, centre, {}, &prior});
  if (centring.slopes > 0)
    prior.spread = fit_spread(sample, centring, prior.on_link.target.value_or(0));
  fit_mixtures(sample, centring, family == conjugate ? "normal" : family, prior.on_link);
  if (auto share = prior.on_link.families.extract("normal")) {
    share.key() = conjugate;
    prior.on_link.families.insert(std::move(share));
  }
  fit_pooled_rate(sample, centring.slopes, prior);
  return prior;
}

}  // namespace locbayes::shrinkage
