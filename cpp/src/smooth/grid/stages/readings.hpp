// The cells of a block, as the stages take them.
#pragma once

#include <cmath>

#include "smooth/grid/stages/boxes.hpp"
#include "smooth/grid/stages/rough_math.hpp"

namespace locbayes::grid {

/// A block's cells in the model's units. A cell that was not observed has kNoWeight.
struct BlockReadings {
  Field value;
  Field weight;
  /// For a custom density, which may tell a count from a number next to it: the readings as given.
  Buffer<double> given{};
};

/// What a reading says beyond f: it has the mean 0 and the model's variance if f is right.
LOCBAYES_INLINE float residual(BoxStatistic summary, float reading, float weight, float f) {
  if (summary == BoxStatistic::kCeiling) return 2 * reading - f;
  if (summary != BoxStatistic::kFloor) return reading - f;
  // e^-(an exponential) is uniform, and so has a third of the variance for the same pull.
  const float root = std::sqrt(weight);
  return (1 - 4 * rough_exp2(simd::min((f - reading) * root * kBitsPerNat - 1, 0.0F))) / root;
}

}  // namespace locbayes::grid
