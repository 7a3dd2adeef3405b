// Tilings under a law that is known by its likelihood alone, and may have very long tails.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "methods/tilings/clip.hpp"
#include "methods/tilings/scoring.hpp"

namespace locbayes::tilings {
namespace {

// On entry the block holds Fisher's step. The secant has the same slope at the pilot, and its peak
// where the reading alone would put f.
LOCBAYES_VECTORISED void reach_far_readings(const double* likeliest, const double* peak,
                                            const double* here, const Block& block) {
  const double* pilot = block.pilot.data();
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
    const double near = simd::max(precision[i], score * score / simd::max(deviance, 6.0));
    precision[i] = blend(near, secant, deviance * deviance, 36);
    reading[i] = pilot[i] + score / precision[i];
  }
}

class GeneralScorer final : public Scorer {
 public:
  GeneralScorer(const Job& job, Values likeliest) : job_(job), likeliest_(likeliest) {}

  void stand_in(const Block& block) const override {
    const Sample& sample = job_.sample;
    const std::size_t count = block.pilot.size();
    const Values y(&sample.y[block.first], count);
    const Values weight =
        sample.weight.empty() ? Values() : Values(&sample.weight[block.first], count);
    const Values likeliest = likeliest_.subspan(block.first, count);
    std::array<double, Block::kMostRows> peak, here;
    job_.law.log_likelihood({y, weight, likeliest}, {peak.data(), count});
    job_.law.log_likelihood({y, weight, block.pilot}, {here.data(), count});
    job_.law.linearise({y, weight, block.pilot}, block.reading, block.precision);
    reach_far_readings(likeliest.data(), peak.data(), here.data(), block);
  }

  void refit(const Path& pilot) override {
    if (!job_.law.needs_pilot()) return;
    const Glimpse some = job_.glimpse(pilot, job_.sample.y, job_.sample.weight);
    const double size = job_.law.largest_size();
    double leverage = 0;
    for (std::size_t i = 0; i < some.y.size(); ++i) {
      leverage += std::min(std::pow(some.sd[i] / size, 2) * some.weight[i], 1.0);
    }
    job_.law.refine({some.y, some.weight, some.mean}, leverage / some.y.size());
  }

 private:
  const Job& job_;
  Values likeliest_;
};

}  // namespace

Outcome fit_general(Job& job) {
  constexpr ScoringPlan kPlan{/*fewest_passes=*/1, /*most_passes=*/12};
  Buffer<double> owned;
  const Values likeliest = job.law.likeliest(job.sample.y, owned);
  Pass pass = [&] {
    const RowWeights weights(job.sample, job.threads);
    const double size = job.law.size() * weights.size_scale;
    return job.gaussian_pass(
        clip_to_median(job.sample, likeliest, weights.values, size, job.threads), weights.values,
        size * size, false, Purpose::kRoughPilot);
  }();
  GeneralScorer scorer(job, likeliest);
  scorer.refit(pass.tiled.path);
  return {follow_scores(job, scorer, std::move(pass.tiled.path), kPlan)};
}

}  // namespace locbayes::tilings
