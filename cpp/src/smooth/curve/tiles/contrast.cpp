#include "smooth/curve/tiles/contrast.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::curve {
namespace {

// The probability that a distance between two tiles is more than their error.
double real(double distance, const TileEnd& before, const TileEnd& after, double inflation) {
  const double threshold =
      tuning::kJumpThreshold + tuning::kJumpThresholdPerDegree * (before.terms + after.terms - 2);
  const double shortfall =
      threshold - distance * distance / (inflation * (before.variance + after.variance));
  return distance > 0 && shortfall < 8 ? 1 / (1 + simd::exp(shortfall / 2)) : 0;
}

double total(const std::vector<TileEnd>& ends) {
  double sum = 0;
  for (const TileEnd& end : ends) sum += end.probability;
  return sum;
}

}  // namespace

// Given the cut, the tiles on its two sides are independent.
CutContrast contrast_tiles(const std::vector<TileEnd>& before, const std::vector<TileEnd>& after,
                           double gap, double inflation) {
  CutContrast contrast;
  contrast.probability = std::max(total(before), total(after));
  const double given_cut = 1 / std::min(total(before), total(after));
  for (const TileEnd& left : before) {
    for (const TileEnd& right : after) {
      constexpr double kNegligiblePair = 5e-5;
      const double both = left.probability * right.probability * given_cut;
      if (both < kNegligiblePair) continue;
      const double rise = right.value - left.value;
      const double unseen =
          (std::abs(left.slope) + std::abs(right.slope)) * gap / 2 * tuning::kLeastJumpPerStep;
      const double apart = real(std::abs(rise) - unseen, left, right, inflation);
      if (apart == 0) continue;
      contrast.apart += both * apart;
      if (std::max(left.width, right.width) < tuning::kLeastJumpWidth * gap) continue;
      const double kink = std::abs(right.slope - left.slope) * gap / 2;
      const double clear = std::abs(rise) - (tuning::kAllowsForKinks ? kink : 0);
      const double jump = both * real(clear - unseen, left, right, inflation);
      contrast.jump += jump;
      contrast.rise += jump * rise;
    }
  }
  if (contrast.jump > 0) contrast.rise /= contrast.jump;
  return contrast;
}

}  // namespace locbayes::curve
