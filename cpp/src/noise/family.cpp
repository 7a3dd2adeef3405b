#include "noise/family.hpp"

#include <algorithm>
#include <cmath>

#include "data/series.hpp"
#include "noise/step_function.hpp"
#include "noise/working_responses.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED double weighted_sum(Values values, Values weight) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < values.size(); ++i)
    sum += values[i] * (weight.empty() ? 1 : weight[i]);
  return sum;
}

// The secant is the precision of the Gaussian that has the true slope at the pilot, and its peak at
// the reading. Its ratio s to Fisher's information exceeds 1 on the noise's long side. There
// s^(3/2) times the information gives about the true deviance, so that one rare event makes no
// peak. A reading that is far out by any standard gets the secant, and is reached in one pass.
LOCBAYES_VECTORISED void write_secants(Variance variance, double lowest,
                                       const ScoringBlock& block) {
  const Link link = block.link;
  const double* y = block.rows.y.data();
  const double* weight = block.rows.weight.data();
  const double* pilot = block.pilot.mean.data();
  const double* pilot_sd = block.pilot.sd.data();
  double* response = block.response.data();
  double* precision = block.precision.data();
  const std::size_t count = block.rows.size();
  // A pilot of ln f may swing until f² underflows. No reading lies so far out.
  const double farthest = link == Link::kLog ? 150 : kInfinity;
  with_link(link, [&](auto kind) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double held = simd::clamp(pilot[i], -farthest, farthest);
      const double g = kind.inner(held, pilot_sd[i] * pilot_sd[i]);
      const double f = kind.from(g);
      const double slope = kind.slope(g, f);
      const double information = slope * slope / variance(f, weight[i]);
      const double value = simd::max(y[i], lowest);
      const double step = (value - f) / slope;
      const double reach = kind.to(value) - g;
      // Where the two distances are lost in rounding, they are equal.
      const double lost = 1e-18 * (g * g + (link == Link::kLog ? 1 : 0));
      const double s = (step * reach + lost) / (reach * reach + lost);
      const double near = simd::max(s * std::sqrt(s), 1.0);
      const double deviance = information * step * step / simd::max(near, s);
      const double ratio = blend(near, s, deviance, s > 1 ? 30 : 2);
      response[i] = g + step / ratio;
      precision[i] = information * ratio;
    }
  });
}

}  // namespace

void secant_responses(const Variance& variance, double lowest, const ScoringBlock& block) {
  write_secants(variance, lowest, block);
}

// Counts that are all 0 still leave room for about half an event.
FamilyLaw::FamilyLaw(const Variance& variance, const Range& range, const Sample& sample)
    : Law(sample), variance_(variance), range_(range) {
  const double total = sample.weight.empty() ? sample.size() : weighted_sum(sample.weight, {});
  mean_weight_ = total / sample.size();
  margin_ = std::max(variance.linear / (2 * total), 0x1p-200);
  mean_ = weighted_sum(sample.y, sample.weight) / total;
  mean_ = std::min(std::max(mean_, range.low + margin_), range.high - margin_);
  noisiest_ = range.high < kInfinity ? range.high / 2 : std::max(sample.highest_y, mean_);
}

Range FamilyLaw::inner_range() const {
  return {std::max(range_.low + margin_ / 16, lowest_reading()),
          std::min(range_.high - margin_ / 16, std::nextafter(range_.high, 0.0))};
}

double FamilyLaw::scale() const { return std::sqrt(variance_(mean_)); }
double FamilyLaw::largest_scale() const { return std::sqrt(variance_(noisiest_)); }

// One point gives E Z^(1/m) ≤ exp(-(m - 1) u² / 2m²V), with V the greatest variance on the way.
double FamilyLaw::separation(double m, double bound) const {
  const double noisiest = range_.high < kInfinity ? noisiest_ : std::max(bound, mean_);
  return (m - 1) / (2 * m * m * variance_(noisiest));
}

// V = f (1 + f / knee) is steadied by asinh √(f / knee).
Link FamilyLaw::link() const {
  if (variance_.linear == 0) return Link::kLog;
  const double knee = variance_.linear / (variance_.square * mean_weight_);
  if (!(knee > 0 && knee < noisiest_)) return link_for(range_);
  return {Link::kAsinhRoot, knee};
}

// For a rate it is a logarithm, but for a root near 0, which lets the rate vanish.
Link FamilyLaw::rival_link() const {
  constexpr double kKneeOverMean = 0.03;
  if (variance_.linear == 0) return Link::kFloored;
  if (range_.high < kInfinity) return Link::kLogit;
  return {Link::kAsinhRoot, kKneeOverMean * mean_};
}

// The working responses at a step function, which a sum of rare events can afford.
FirstResponses FamilyLaw::first_responses(const Sample& sample, const WeightedRows& rows, Link link,
                                          ResponseStorage& storage, int threads) const {
  const std::size_t count = rows.size();
  Buffer<double> weight(rows.weight.size());
  for (std::size_t i = 0; i < weight.size(); ++i) {
    weight[i] = variance_(mean_) / variance_(mean_, rows.weight[i]);
  }
  const Series series(sample, rows.y, weight);
  Buffer<double> pilot(count);
  fit_step_function({series.y, series.weight}, variance_,
                    {std::max(range_.low, lowest_reading()), range_.high}, pilot, threads);
  series.restore_order(pilot);
  const auto read_pilot = [&](std::size_t first, const PilotStorage& out) {
    std::copy_n(&pilot[first], out.mean.size(), out.mean.begin());
    apply_link(link, out.mean);
    std::fill(out.sd.begin(), out.sd.end(), 0.0);
  };
  take_working_responses(*this, rows, link, read_pilot, 0, storage, threads);
  return {{{storage.y, storage.weight}, scoring_plan().variance_for_windows}};
}

void FamilyLaw::working_responses(const ScoringBlock& block) const {
  secant_responses(variance_, lowest_reading(), block);
}

// Such noise is large beside the curve, as a rule, and the tiles' penalties are then a little high.
ScoringPlan FamilyLaw::scoring_plan() const { return {0.82, 1}; }

}  // namespace locbayes
