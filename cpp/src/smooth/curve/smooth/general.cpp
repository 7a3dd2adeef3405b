// Tilings under a law that is known by its likelihood alone, and may have very long tails.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "smooth/curve/smooth/clip.hpp"
#include "smooth/curve/smooth/scoring.hpp"
#include "support/quantile.hpp"
#include "support/scan.hpp"

namespace locbayes::curve {
namespace {

// On entry the block holds Fisher's step. The secant has the same slope at the pilot, and its peak
// where the reading alone would put f.
LOCBAYES_VECTORISED void reach_far_readings(const double* pilot, const double* likeliest,
                                            const double* peak, const double* here,
                                            double longest_step, const Block& block) {
  double* reading = block.reading.data();
  double* precision = block.precision.data();
  const std::size_t count = block.pilot.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double score = (reading[i] - pilot[i]) * precision[i];
    const double reach = likeliest[i] - pilot[i];
    const double deviance = simd::clamp(2 * (peak[i] - here[i]), 0.0, 100.0);
    const double secant =
        simd::max(score * reach / (reach * reach + 1e-6 / precision[i]), 1e-12 * precision[i]);
    const double near = simd::max(precision[i], score * score / simd::clamp(deviance, 6.0, 14.0));
    const double far = simd::clamp(secant, score * score / simd::max(deviance, 6.0), near);
    precision[i] =
        simd::max(blend(near, far, deviance * deviance, 100), std::abs(score) / longest_step);
    reading[i] = pilot[i] + score / precision[i];
  }
}

class GeneralScorer final : public Scorer {
 public:
  GeneralScorer(const Job& job, Values likeliest)
      : job_(job), likeliest_(likeliest), link_(link_for(job.law.range())) {
    const Range held = range_of(likeliest);
    std::array<double, 2> ends{held.low,
                               std::min(held.high + job.law.largest_scale(), job.law.range().high)};
    apply_link(link_, ends);
    longest_step_ = 4 * (ends[1] - ends[0]);
  }

  void stand_in(const Block& block) const override {
    const Sample& sample = job_.sample;
    const std::size_t count = block.pilot.size();
    const Values y(&sample.y[block.first], count);
    const Values weight =
        sample.weight.empty() ? Values() : Values(&sample.weight[block.first], count);
    std::array<double, Block::kMostRows> likeliest, g, f, peak, here;
    std::copy_n(&likeliest_[block.first], count, likeliest.begin());
    std::copy_n(block.pilot.data(), count, g.begin());
    std::copy_n(block.pilot.data(), count, f.begin());
    with_link(link_, [&](auto kind) {
      for (std::size_t i = 0; i < count; ++i) {
        g[i] = kind.inner(g[i], block.pilot_sd[i] * block.pilot_sd[i]);
        f[i] = kind.from(g[i]);
      }
    });
    const Batch at_pilot{y, weight, {f.data(), count}};
    job_.law.log_likelihood({y, weight, {likeliest.data(), count}}, {peak.data(), count});
    job_.law.log_likelihood(at_pilot, {here.data(), count});
    job_.law.linearise(at_pilot, block.reading, block.precision);
    with_link(link_, [&](auto kind) {
      for (std::size_t i = 0; i < count; ++i) {
        const double slope = kind.slope(g[i], f[i]);
        block.reading[i] = g[i] + (block.reading[i] - f[i]) / slope;
        block.precision[i] *= slope * slope;
        likeliest[i] = kind.to(likeliest[i]);
      }
    });
    reach_far_readings(g.data(), likeliest.data(), peak.data(), here.data(), longest_step_, block);
  }

  void refit(const CubicPath& pilot) override {
    refine_law(job_, pilot, link_, {std::pow(job_.law.largest_scale(), 2)});
  }

 private:
  const Job& job_;
  Values likeliest_;
  Link link_;
  double longest_step_;
};

// A Gaussian fit to where each reading alone would put f. Far ones are brought in, unless the
// readings are rare counts, of which a median keeps none.
Pass first_pass(Job& job, Values likeliest, Link link) {
  const RowWeights weights(job.sample, job.threads);
  const auto clipped_pass = [&](Values y, double size) {
    return job.gaussian_pass(
        clip_to_median(job.sample, y, weights.values, size, link == Link::kIdentity, job.threads),
        weights.values, size * size, false, Purpose::kRoughPilot);
  };
  if (link == Link::kIdentity)
    return clipped_pass(likeliest, job.law.scale() * weights.scale_factor);
  Buffer<double> linked(likeliest.begin(), likeliest.end());
  apply_link(link, linked);
  std::vector<double> steps{0};
  double variance =
      job.law.scale() / linked.size();  // about twice the noise's, to err on the smooth side
  for (std::size_t i = 1; i < linked.size(); i += stride_for(linked.size())) {
    steps.push_back(std::abs(linked[i] - linked[i - 1]));
    variance += steps.back() * steps.back() * stride_for(linked.size()) / linked.size();
  }
  if (select_quantile(steps, 0.3) > 0) return clipped_pass(linked, select_median(steps));
  return job.gaussian_pass(linked, weights.values, variance, true, Purpose::kRoughPilot);
}

}  // namespace

Outcome fit_general(Job& job) {
  Buffer<double> owned;
  const Values likeliest = job.law.likeliest(job.sample.y, owned);
  const Link link = link_for(job.law.range());
  Pass pass = first_pass(job, likeliest, link);
  // Under additive noise, the far readings that are let go tell more than their precision says.
  const ScoringPlan plan{/*most_passes=*/20, /*variance_for_tiles=*/1,
                         /*variance_for_bands=*/link == Link::kIdentity ? 0.87 : 1.2,
                         /*last_move=*/3};
  GeneralScorer scorer(job, likeliest);
  scorer.refit(pass.tiled.path);
  return {follow_scores(job, scorer, std::move(pass.tiled.path), plan), link};
}

}  // namespace locbayes::curve
