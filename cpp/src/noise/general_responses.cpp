// The working responses of a law that is known by its likelihood alone, and may have long tails.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "noise/law.hpp"
#include "support/quantile.hpp"

namespace locbayes {
namespace {

// On entry the block holds Fisher's step. The secant has the same slope at the pilot, and its peak
// where the reading alone would put f.
LOCBAYES_VECTORISED void reach_far_readings(const double* pilot, const double* likeliest,
                                            const double* peak, const double* here,
                                            double longest_step, const ScoringBlock& block) {
  double* response = block.response.data();
  double* precision = block.precision.data();
  const std::size_t count = block.rows.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double score = (response[i] - pilot[i]) * precision[i];
    const double reach = likeliest[i] - pilot[i];
    const double deviance = simd::clamp(2 * (peak[i] - here[i]), 0.0, 100.0);
    const double secant =
        simd::max(score * reach / (reach * reach + 1e-6 / precision[i]), 1e-12 * precision[i]);
    const double near = simd::max(precision[i], score * score / simd::clamp(deviance, 6.0, 14.0));
    const double far = simd::clamp(secant, score * score / simd::max(deviance, 6.0), near);
    precision[i] =
        simd::max(blend(near, far, deviance * deviance, 100), std::abs(score) / longest_step);
    response[i] = pilot[i] + score / precision[i];
  }
}

}  // namespace

// Where each reading alone would put f. Rare counts are not winsorised, as a median keeps none.
FirstResponses Law::first_responses(const Sample& /*sample*/, const WeightedRows& rows, Link link,
                                    ResponseStorage& storage, int /*threads*/) const {
  const Values f = likeliest(rows.y, storage.y);
  if (link == Link::kIdentity) return {{{f, rows.weight}, scale() * scale(), false}, true};
  Buffer<double>& g = storage.y;
  if (f.data() != g.data()) g.assign(f.begin(), f.end());
  apply_link(link, g);
  const std::size_t stride = stride_for(g.size());
  std::vector<double> steps{0};
  double variance = scale() / g.size();  // about twice the noise's, to err on the smooth side
  for (std::size_t i = 1; i < g.size(); i += stride) {
    steps.push_back(std::abs(g[i] - g[i - 1]));
    variance += steps.back() * steps.back() * stride / g.size();
  }
  if (select_quantile(steps, 0.3) == 0) return {{{g, rows.weight}, variance, true}};
  return {{{g, rows.weight}, std::pow(select_median(steps), 2), false}, true};
}

void Law::working_responses(const ScoringBlock& block) const {
  const std::size_t count = block.rows.size();
  const auto [y, weight] = block.rows;
  Buffer<double> storage;
  const std::array extremes{readings_.low, readings_.high};
  const Values ends = likeliest(extremes, storage);
  std::array reach{std::min(ends[0], ends[1]),
                   std::min(std::max(ends[0], ends[1]) + largest_scale(), range().high)};
  apply_link(block.link, reach);

  std::array<double, ScoringBlock::kMostRows> alone, g, f, peak, here;
  std::copy_n(likeliest(y, storage).data(), count, alone.begin());
  std::copy_n(block.pilot.mean.data(), count, g.begin());
  std::copy_n(block.pilot.mean.data(), count, f.begin());
  with_link(block.link, [&](auto kind) {
    for (std::size_t i = 0; i < count; ++i) {
      g[i] = kind.inner(g[i], block.pilot.sd[i] * block.pilot.sd[i]);
      f[i] = kind.from(g[i]);
    }
  });
  const Batch at_pilot{y, weight, {f.data(), count}};
  log_likelihood({y, weight, {alone.data(), count}}, {peak.data(), count});
  log_likelihood(at_pilot, {here.data(), count});
  linearise(at_pilot, block.response, block.precision);
  with_link(block.link, [&](auto kind) {
    for (std::size_t i = 0; i < count; ++i) {
      const double slope = kind.slope(g[i], f[i]);
      block.response[i] = g[i] + (block.response[i] - f[i]) / slope;
      block.precision[i] *= slope * slope;
      alone[i] = kind.to(alone[i]);
    }
  });
  reach_far_readings(g.data(), alone.data(), peak.data(), here.data(), 4 * (reach[1] - reach[0]),
                     block);
}

// Under additive noise, the far readings that are let go tell more than their precision says.
ScoringPlan Law::scoring_plan() const { return {1, link() == Link::kIdentity ? 0.87 : 1.2}; }

}  // namespace locbayes
