// Tilings under a natural exponential family: counts, proportions and speckle.
#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/curve/smooth/scoring.hpp"
#include "smooth/curve/smooth/steps.hpp"

namespace locbayes::curve {
namespace {

// The secant is the precision of the Gaussian that has the true slope at the pilot, and its peak at
// the reading. Its ratio s to Fisher's information exceeds 1 on the noise's long side. There
// s^(3/2) times the information gives about the true deviance, so that one rare event is no spike.
// A reading that is far out by any standard gets the secant, and is reached in one pass.
LOCBAYES_VECTORISED void stand_in_family(Link link, Variance variance, double lowest,
                                         const double* y, const double* weight,
                                         const Block& block) {
  const double* pilot = block.pilot.data();
  const double* pilot_sd = block.pilot_sd.data();
  double* reading = block.reading.data();
  double* precision = block.precision.data();
  const std::size_t count = block.pilot.size();
  // A pilot of ln f may swing until f² underflows. No reading lies so far out.
  const double farthest = link == Link::kLog ? 150 : kInfinity;
  with_link(link, [&](auto kind) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      const double held = simd::clamp(pilot[i], -farthest, farthest);
      const double g = kind.inner(held, pilot_sd[i] * pilot_sd[i]);
      const double f = kind.from(g);
      const double slope = kind.slope(g, f);
      const double information = weight[i] * slope * slope / variance(f);
      const double value = simd::max(y[i], lowest);
      const double step = (value - f) / slope;
      const double reach = kind.to(value) - g;
      // Where the two distances are lost in rounding, they are equal.
      const double lost = 1e-18 * (g * g + (link == Link::kLog ? 1 : 0));
      const double s = (step * reach + lost) / (reach * reach + lost);
      const double near = simd::max(s * std::sqrt(s), 1.0);
      const double deviance = information * step * step / simd::max(near, s);
      const double ratio = blend(near, s, deviance, s > 1 ? 30 : 2);
      reading[i] = g + step / ratio;
      precision[i] = information * ratio;
    }
  });
}

Link link_of(const Law& law) {
  return law.variance().linear > 0 ? link_for(law.range()) : Link::kLog;
}

class FamilyScorer final : public Scorer {
 public:
  explicit FamilyScorer(const Job& job) : job_(job), link_(link_of(job.law)) {}

  void stand_in(const Block& block) const override {
    const DistinctRows rows{job_.sample.x, job_.sample.y, job_.sample.weight};
    stand_in_family(link_, job_.law.variance(), job_.law.lowest_reading(), &rows.y[block.first],
                    rows.weights_from(block.first), block);
  }

  void refit(const CubicPath& pilot) override {
    refine_law(job_, pilot, link_, job_.law.variance());
  }

 private:
  const Job& job_;
  Link link_;
};

// Readings at one f merge into their mean, so the first pass can do with pooled ones.
CubicPath first_pilot(Job& job, const ScoringPlan& plan) {
  const Steps steps = fit_steps(job.distinct.merge(job.sample.y, job.sample.weight), job.law,
                                link_of(job.law), job.threads);
  Job pooled{steps.pooled, job.law, job.max_degree, job.threads};
  FamilyScorer scorer(pooled);
  return score_roughly(pooled, scorer, steps.path, plan);
}

}  // namespace

Outcome fit_family(Job& job) {
  // Such noise is large beside the curve, as a rule, and the tiles' prices are then a little high.
  constexpr ScoringPlan kPlan{/*most_passes=*/7, /*variance_for_tiles=*/0.82,
                              /*variance_for_bands=*/1, /*last_move=*/3};
  FamilyScorer scorer(job);
  return {follow_scores(job, scorer, first_pilot(job, kPlan), kPlan), link_of(job.law)};
}

}  // namespace locbayes::curve
