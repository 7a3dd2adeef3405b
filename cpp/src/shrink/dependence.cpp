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
// An estimated se says less about the true one, so more rows are then needed.
constexpr std::size_t rows_tried(ErrorLaw law) { return law == ErrorLaw::kStudent ? 8192 : 2048; }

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
  const double centre = sample.quantile(0.5);
  PriorMixture wider = mixture;
  for (PriorComponent& part : wider) {
    part.mean = centre + kWider * (part.mean - centre);
    part.sd *= kWider;
  }
  const Doubles plain = apply_mixture(mixture, sample).log_density;
  Doubles widening = apply_mixture(wider, sample).log_density, shift(sample.size());
  for (std::size_t i = 0; i < sample.size(); ++i) {
    // Bounded, or a few rows would have the whole say.
    shift[i] = sample.x[i] > centre ? 1 : -1;
    widening[i] = std::clamp(widening[i] - plain[i], -0.3, 0.3);
  }
  return std::max(trend_in(sample, shift), trend_in(sample, widening)) >
         kAlarm * kAlarm * std::max(1.0, sample.rows / rows_tried(sample.law));
}

struct TriedRows {
  Doubles x, se, inverse_df;
};

// Evenly spaced in the order of se, so that the caller's order does not matter.
TriedRows some_rows(const Doubles& x, const Doubles& se, Values inverse_df) {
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
  const std::size_t count = std::min(x.size(), rows_tried(NoisyRows{x, se, inverse_df}.law()));
  TriedRows some;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t index = rows[(2 * k + 1) * x.size() / (2 * count)].index;
    some.x.push_back(x[index]);
    some.se.push_back(se[index]);
    if (!inverse_df.empty()) some.inverse_df.push_back(inverse_df[index]);
  }
  return some;
}

struct Stretched {
  Prior prior;
  double target = 0, target_sd = 0;
  double score = 0;
};

// x / stretch = target / stretch + draw + error, so the target is the slope on 1 / stretch.
std::optional<Stretched> fit_stretched(Doubles x, Doubles se, Values inverse_df, Centring centring,
                                       double power) {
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
    const PriorTrend trend = remove_trend(x, se, inverse_df, inverse, false, own);
    centring = {own.estimated, centring.slopes + own.slopes, centring.symmetric};
    fit.target = trend.coefficients[0];
    fit.target_sd = std::abs(trend.covariance_root[0]) / std::sqrt(kShareKnown);
    if (centring.estimated) {
      Doubles reordered = x;
      const double median = select_median(reordered);
      for (double& value : x) value -= median;
    }
  }
  const NoisyRows rows{x, se, inverse_df};
  fit.score -= fit_mixtures(summarise(rows), centring, "auto", fit.prior);
  if (x.size() <= rows_tried(rows.law())) {  // only such fits are compared
    const Doubles log_density = apply_mixture(fit.prior.best, rows.slice(0, x.size())).log_density;
    fit.score = std::accumulate(log_density.begin(), log_density.end(), fit.score);
  }
  return fit;
}

double best_power(const TriedRows& rows, Centring centring) {
  constexpr double kPenalty = 3;
  const auto score = [&](double power, bool symmetric) {
    centring.symmetric = symmetric;
    const std::optional<Stretched> fit =
        fit_stretched(rows.x, rows.se, rows.inverse_df, centring, power);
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

double allow_for_dependence(Doubles x, Doubles se, Values inverse_df, const WeightedPoints& sample,
                            Centring centring, Prior& prior) {
  constexpr int kFewestRows = 8;
  const auto [least, most] = std::minmax_element(sample.variance.begin(), sample.variance.end());
  if (sample.rows < centring.parameters() + kFewestRows || *most < 1.5 * *least ||
      !seems_dependent(sample, prior.best)) {
    return 0;
  }
  const double power = best_power(some_rows(x, se, inverse_df), centring);
  if (power == 0) return 0;
  centring.symmetric = true;
  std::optional<Stretched> fit =
      fit_stretched(std::move(x), std::move(se), inverse_df, centring, power);
  if (!fit) return 0;
  prior.families = std::move(fit->prior.families);
  prior.best = std::move(fit->prior.best);
  prior.averaged = std::move(fit->prior.averaged);
  prior.se_power = power;
  prior.target_sd = prior.unit * fit->target_sd;
  if (centring.estimated) prior.pooled = {{1, 0, fit->target_sd}};
  return prior.unit * fit->target;
}

}  // namespace locbayes::shrinkage
