// Precise rows show the spread, and vague rows need it. Along a trend they may lie far apart, so
// both parameters take their posterior means: what the data cannot rule out widens the prior.
#include "shrink/count_spread.hpp"

#include <cmath>
#include <vector>

#include "shrink/choice.hpp"
#include "shrink/count_rows.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/search.hpp"

namespace locbayes::shrinkage {

SpreadAlongTrend fit_spread(WeightedPoints& sample, Centring centring, double target) {
  PriorMixture working = robust_normal(sample, centring);
  std::vector<double> centre = sample.base;
  for (double& value : centre) value = std::log(value);
  const auto apply = [&](SpreadAlongTrend spread) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      Measurement row = sample.row(i);
      set_spread(row, sample.law, spread, centre[i], target);
      sample.widening[i] = row.widening, sample.added_variance[i] = row.added_variance;
    }
  };
  const double step = 1 / std::sqrt(sample.rows);
  // At the best sd. Each search starts where the last one ended.
  double sd = working[0].sd;
  const auto profile = [&](SpreadAlongTrend spread) {
    apply(spread);
    const auto height = [&](double trial) {
      working[0].sd = trial;
      return log_likelihood(sample, working);
    };
    const Peak peak =
        maximise(height, sd, 2 * step * std::hypot(sd, sample.resolution), {0, 100}, 0.1);
    sd = peak.place;
    return peak.height;
  };
  const auto posterior_mean = [&](const Function& log_posterior, Range range) {
    const double mode =
        maximise(log_posterior, (range.low + range.high) / 2, 0.1, range, 0.1).place;
    double mean = 0;
    for (const WeightedPlace& node : discretise(log_posterior, mode, 2 * step, range))
      mean += node.weight * node.place;
    return mean;
  };

  // The usual regressions keep a beta law's a + b, or a gamma law's shape.
  const double usual = sample.law == ErrorLaw::kBinomial ? 0.5 : 0;
  constexpr double kPowerSd = 0.25;
  SpreadAlongTrend spread;
  spread.power = posterior_mean(
      [&](double power) {
        return profile({power, 0}) - std::pow((power - usual) / kPowerSd, 2) / 2;
      },
      {-0.5, 1.5});
  spread.slope_sd = std::sqrt(posterior_mean(
      [&](double variance) { return profile({spread.power, std::sqrt(variance)}); }, {0, 0.25}));
  apply(spread);
  return spread;
}

}  // namespace locbayes::shrinkage
