// The laws whose density has a sharp edge.
//
// Seen from a fit with a small error, the edge is blurred by that error, and the blurred law is a
// regular one whose information grows as the blur shrinks. So each step of Fisher scoring, taken
// from the fit without the reading itself, leaves a sharper edge for the next.
#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/blurred_edge.hpp"
#include "smooth/scattered/job.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

constexpr double kStrayDeviance = 4;
constexpr double kMostGain = 12;            // the χ² that one stand-in may offer
constexpr double kOneSidedInflation = 1.4;  // no opposite edge cancels the error of the blur
constexpr int kRounds = 5;

struct StandIn {
  double shift;  // from what the others say
  double precision;
};

// In units of the scale. Where the fit is too vague for the edge to help, a reading stands for
// itself, as does one that may lie across a cliff. Any other far beyond the edge keeps a weak pull.
StandIn stand_in(const BlurredEdge& edge, const BlurredEdge::Residual& residual, double doubt) {
  const auto [b, depth, score, information, sound] = edge.pull(residual);
  const double vague =
      std::clamp(2 * b / (edge.side == 0 ? 0.3 : BlurredEdge::kWidestBlur) - 1, 0.0, 1.0);
  const double plain = residual.value / edge.scale - edge.side;
  const double shift = vague * plain + (1 - vague) * score / information;
  const double plain_precision = edge.side == 0 ? 3 : 1;
  const double usual = std::max(information, plain_precision);
  // A reading at the edge asks for a long step. With the same score and more weight it asks for a
  // short one, and a few such side by side cannot win a tile of their own.
  const double precision = usual * std::max(1.0, (1 - vague) * usual * shift * shift / kMostGain);
  const bool unlikely = depth < -3 * b || depth > 5;
  if (unlikely && residual.value * residual.value < 36 * doubt) return {plain, plain_precision};

  const double reach = residual.value / edge.scale;
  const double weak = (1 - sound) * kStrayDeviance / (reach * reach + 1);
  const double total = sound * precision + weak;
  return {(sound * usual * shift + weak * reach) / total, total};
}

}  // namespace

// The multiplicative law is the exponential one on ln y.
Output fit_bounded(Job& job, Law& law) {
  const Sample& sample = job.sample;
  const std::size_t count = job.size();
  const bool logarithmic = law.likelihood() == Likelihood::kCeiling;
  std::vector<double> y(job.readings().begin(), job.readings().end());
  if (logarithmic) {
    for (double& value : y) value = std::log(std::max(value, law.lowest_reading()));
    job.set_least_variance(1e-6);
  }
  BlurredEdge edge{static_cast<double>(law.side()), logarithmic ? 1 : law.rough_scale()};
  const double share = edge.side == 0 ? 1.0 / 3 : 1;  // the variance over the square of the scale
  if (!job.has_pilot()) {
    for (Index i = 0; i < sample.size(); ++i) {
      job.y[i] = y[i] - edge.side * edge.scale / std::sqrt(job.weight[i]);
    }
    job.clip_spikes(edge.scale);
    fit_unknown_dispersion(job, 1.5 * share * edge.scale * edge.scale);
  }
  if (logarithmic) {
    // y tells three times as much of its mean as ln y does, so one step is taken toward that.
    for (std::size_t i = 0; i < count; ++i) {
      const double mean = job.held_out(i).mean;
      job.y[i] = mean + std::min(2 * simd::exp(y[i] - mean), 4.0) - 1;
    }
    fit_unknown_dispersion(job, 0.5);
  }
  // The first fit is of the mean, less a scale that may have been far off.
  const double assumed = edge.scale;
  if (!logarithmic) {
    edge.scale = std::min(std::sqrt(job.residual_dispersion() / share), 1.2 * edge.scale);
  }
  double misplaced = edge.side * (assumed - edge.scale);

  std::vector<BlurredEdge::Residual> residuals(count);
  std::vector<double> centres(count), doubts(count);
  for (int round = 0; round < kRounds; ++round, misplaced = 0) {
    for (Index i = 0; i < sample.size(); ++i) {
      const HeldOut others = job.held_out(i);
      const double weight = job.given_weight(i);
      centres[i] = others.mean;
      residuals[i] = {(y[i] - others.mean) * std::sqrt(weight) - misplaced,
                      others.variance * weight};
      doubts[i] = others.doubt * weight;
    }
    checkpoint();
    edge.refit(residuals, !logarithmic);
    edge.scale = std::max(edge.scale, std::sqrt(job.least_variance()));
    for (Index i = 0; i < sample.size(); ++i) {
      const double root = std::sqrt(job.given_weight(i));
      const auto [shift, precision] = stand_in(edge, residuals[i], doubts[i]);
      job.y[i] = centres[i] + (misplaced + shift * edge.scale) / root;
      job.weight[i] = precision * std::pow(root / edge.scale, 2);
    }
    job.smooth({});
    job.pilot(1);
  }
  if (law.scale_is_estimated()) law.refine_scale(edge.scale);
  return {logarithmic, edge.side == 0 ? 1 : kOneSidedInflation};
}

}  // namespace locbayes::scattered
