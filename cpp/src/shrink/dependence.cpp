// An se that was computed from its own x, such as √x for a count, follows the noise as well as θ,
// and no test can tell. So se may set the prior's width, but never its place: the draw is
// symmetric.
#include "shrink/dependence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "shrink/choice.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/trend.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"
#include "support/sort.hpp"

namespace locbayes::shrinkage {
namespace {

// The power is chosen on this many rows. A dependence that they cannot show does no harm.
constexpr std::size_t kRowsTried = 2048;

using Doubles = std::vector<double>;

// The square of the score test for a trend in ln se, given each point's score for a common change.
double trend_in(const WeightedPoints& sample, const Doubles& score) {
  double information = 0, middle = 0, pull = 0, spread = 0;
  Doubles place(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    place[i] = std::log(sample.variance[i]);
    information += sample.count[i] * score[i] * score[i];
    middle += sample.count[i] * score[i] * score[i] * place[i];
  }
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double own = (place[i] - middle / information) * score[i];
    pull += sample.count[i] * own;
    spread += sample.count[i] * own * own;
  }
  return spread > 0 ? pull * pull / spread : 0;
}

// Whether the prior's place or its width seems to change with se. It only spares needless fits.
bool seems_dependent(const WeightedPoints& sample, const PriorMixture& mixture) {
  constexpr double kAlarm = 2;  // standard errors
  constexpr double kWider = 1.1;
  Doubles shift(sample.size()), widening(sample.size()), plain(sample.size());
  const double centre = sample.quantile(0.5);
  PriorMixture wider = mixture;
  for (PriorComponent& part : wider) {
    part.mean = centre + kWider * (part.mean - centre);
    part.sd *= kWider;
  }
  apply_mixture(wider, sample.x, sample.variance, shift.data(), widening.data());
  apply_mixture(mixture, sample.x, sample.variance, shift.data(), plain.data());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    // Bounded, or a few rows would have the whole say.
    shift[i] = sample.x[i] > centre ? 1 : -1;
    widening[i] = std::clamp(widening[i] - plain[i], -0.3, 0.3);
  }
  return std::max(trend_in(sample, shift), trend_in(sample, widening)) >
         kAlarm * kAlarm * std::max(1.0, sample.rows / kRowsTried);
}

// Evenly spaced in the order of se, so that the caller's order does not matter.
std::pair<Doubles, Doubles> some_rows(const Doubles& x, const Doubles& se) {
  struct RowByError {
    double x;  // ln se
    std::size_t index;
  };
  Buffer<RowByError> rows(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) rows[i] = {simd::log(se[i]), i};
  const auto precedes = [&](const RowByError& a, const RowByError& b) {
    return std::tie(a.x, x[a.index]) < std::tie(b.x, x[b.index]);
  };
  sort_by_x(rows, precedes, 1);
  const std::size_t count = std::min(x.size(), kRowsTried);
  std::pair<Doubles, Doubles> some;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t index = rows[(2 * k + 1) * x.size() / (2 * count)].index;
    some.first.push_back(x[index]);
    some.second.push_back(se[index]);
  }
  return some;
}

struct Stretched {
  Prior prior;
  double target = 0, target_sd = 0;
  double score = 0;
};

// x / stretch = target / stretch + draw + error, so the target is the slope on 1 / stretch.
std::optional<Stretched> fit_stretched(Doubles x, Doubles se, Centring centring, double power) {
  Stretched fit;
  Doubles inverse(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (i % 4096 == 0) checkpoint();
    inverse[i] = 1 / stretch(se[i], power);
    x[i] *= inverse[i];
    se[i] = std::clamp(se[i] * inverse[i], 1 / kWidestRatio, kWidestRatio);
    if (std::abs(x[i]) > std::sqrt(kWidestRatio)) return std::nullopt;
    fit.score += std::log(inverse[i]);
  }
  if (centring.estimated && (centring.symmetric || power != 0)) {
    Centring own{!centring.symmetric};
    const PriorTrend trend = remove_trend(x, se, inverse, false, own);
    centring = {own.estimated, centring.slopes + own.slopes, centring.symmetric};
    fit.target = trend.coefficients[0];
    fit.target_sd = std::abs(trend.covariance_root[0]) / std::sqrt(kShareKnown);
    if (centring.estimated) {
      Doubles reordered = x;
      const double median = select_median(reordered);
      for (double& value : x) value -= median;
    }
  }
  fit.score -= fit_mixtures(summarise(x, se), centring, "auto", fit.prior);
  if (x.size() <= kRowsTried) {  // only such fits are compared
    for (double& value : se) value *= value;
    Doubles mean(x.size()), log_density(x.size());
    apply_mixture(fit.prior.best, x, se, mean.data(), log_density.data());
    fit.score = std::accumulate(log_density.begin(), log_density.end(), fit.score);
  }
  return fit;
}

double best_power(const Doubles& x, const Doubles& se, Centring centring) {
  constexpr double kPenalty = 3;
  const auto score = [&](double power, bool symmetric) {
    centring.symmetric = symmetric;
    const std::optional<Stretched> fit = fit_stretched(x, se, centring, power);
    return fit ? fit->score - (power != 0 ? kPenalty : 0) : -kInfinity;
  };
  double best = 0, top = score(0, true);
  for (const double power : {0.5, 1.0, 2.0}) {
    const double own = score(power, true);
    if (own > top) best = power, top = own;
  }
  // A power may only be making up for skew or clusters, which the other families fit better.
  return best != 0 && std::max(top, score(best, false)) > score(0, false) ? best : 0;
}

}  // namespace

double allow_for_dependence(Doubles x, Doubles se, const WeightedPoints& sample, Centring centring,
                            Prior& prior) {
  constexpr int kFewestRows = 8;
  const auto [least, most] = std::minmax_element(sample.variance.begin(), sample.variance.end());
  if (sample.rows < centring.parameters() + kFewestRows || *most < 1.5 * *least ||
      !seems_dependent(sample, prior.best)) {
    return 0;
  }
  const auto [some_x, some_se] = some_rows(x, se);
  const double power = best_power(some_x, some_se, centring);
  if (power == 0) return 0;
  centring.symmetric = true;
  std::optional<Stretched> fit = fit_stretched(std::move(x), std::move(se), centring, power);
  if (!fit) return 0;
  prior.families = std::move(fit->prior.families);
  prior.best = std::move(fit->prior.best);
  prior.cautious = std::move(fit->prior.cautious);
  prior.se_power = power;
  prior.target_sd = prior.unit * fit->target_sd;
  return prior.unit * fit->target;
}

}  // namespace locbayes::shrinkage
