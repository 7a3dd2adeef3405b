// How the summaries of two halves give the summary of a box, and its posterior, under each law.
#pragma once

#include <cmath>

#include "smooth/grid/stages/boxes.hpp"
#include "smooth/grid/stages/rough_math.hpp"

namespace locbayes::grid {

/// A box of less weight holds no reading.
constexpr float kEmpty = 1e4F * kNoWeight;

// A box's readings. `misfit` is the deviance, or under kBand half the width of what f may be.
struct Merged {
  float weight, value, misfit;
  float variance;        // of f
  float log_likelihood;  // in nats, against a fit of every reading
};

// The deviance of a mean m at f is 2 ∫ (m - u) / V(u) du from f to m, here by Gauss's rule.
LOCBAYES_INLINE float deviance(float gap, float f, const VarianceCurve& variance) {
  return gap * gap *
         (0.6361F / variance(f + 0.1551F * gap) + 0.3639F / variance(f + 0.6449F * gap));
}

template <bool kFlat>
LOCBAYES_INLINE Merged merge_means(const Merged& a, const Merged& b, const BoxModel& model) {
  const float weight = a.weight + b.weight;
  const float inverse = 1 / weight;
  const float gap = b.value - a.value;
  const float shift = gap * b.weight * inverse;
  const float mean = a.value + shift;
  const float misfit = a.misfit + b.misfit +
                       (kFlat ? a.weight * gap * shift
                              : a.weight * deviance(-shift, mean, model.variance) +
                                    b.weight * deviance(gap - shift, mean, model.variance));
  // Half an event more keeps a box of zero counts from claiming that it knows f exactly.
  const float half_event = 0.5F * model.variance.event * inverse;
  const float variance =
      kFlat ? inverse : (model.variance(mean) + model.variance.event * half_event) * inverse;
  return {weight, mean, misfit, variance, -misfit / 2};
}

// The likelihood is the width of the interval that all readings allow. The slack lets it fade, not
// vanish, where they allow none.
LOCBAYES_INLINE Merged merge_bands(const Merged& a, const Merged& b, const BoxModel& model) {
  const float low = simd::max(a.value - a.misfit, b.value - b.misfit);
  const float high = simd::min(a.value + a.misfit, b.value + b.misfit);
  const float weight = a.weight + b.weight;
  const float half = (high - low) / 2;
  const float usual = 1 / weight;
  const float room = simd::max(half, 0.0F) * weight + model.slack;
  const float excess = simd::min(half, 0.0F) * std::sqrt(weight) * model.sharpness;
  return {weight, (low + high) / 2, half, (half * half + usual * usual) / 3,
          (weight > kEmpty ? rough_log2(room) / kBitsPerNat : 0) + excess};
}

// Readings of total rate R, whose lowest is m, leave f at m less an exponential of mean 1 / R.
LOCBAYES_INLINE Merged merge_floors(const Merged& a, const Merged& b, const BoxModel& /*model*/) {
  const float from_a = a.weight > kEmpty ? a.value : b.value;
  const float from_b = b.weight > kEmpty ? b.value : from_a;
  const float lowest = simd::min(from_a, from_b);
  const float weight = a.weight + b.weight;
  const float misfit =
      a.misfit + b.misfit + a.weight * (from_a - lowest) + b.weight * (from_b - lowest);
  return {weight, lowest, misfit, 1 / (weight * weight), -misfit};
}

// N readings whose highest is m have the likelihood f^-N, and leave f at about m (1 + 1 / N).
LOCBAYES_INLINE Merged merge_ceilings(const Merged& a, const Merged& b, const BoxModel& model) {
  const float highest = simd::max(a.value, b.value);
  const float top = simd::max(highest, model.faintest);
  const float weight = a.weight + b.weight;
  const float ratio = top / simd::max(simd::min(a.value, b.value), model.faintest);
  const float misfit = a.misfit + b.misfit +
                       (a.value < b.value ? a.weight : b.weight) * rough_log2(ratio) / kBitsPerNat;
  const float gap = top / weight;
  return {weight, highest, misfit, gap * gap, -misfit};
}

}  // namespace locbayes::grid
