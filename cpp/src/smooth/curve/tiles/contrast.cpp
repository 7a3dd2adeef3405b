#include "smooth/curve/tiles/contrast.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes::curve {
namespace {

// The probability that a distance between two tiles is more than their error.
double real(double distance, const TileEnd& before, const TileEnd& after, double inflation) {
  // Tiles of high degree are also biased at their ends, so they must disagree more.
  const double threshold = 9 + 3 * (before.terms + after.terms - 2);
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
      // A tenth of the change from one point to the next is too little to see.
      const double unseen = (std::abs(left.slope) + std::abs(right.slope)) * gap / 20;
      const double apart = real(std::abs(rise) - unseen, left, right, inflation);
      if (apart == 0) continue;
      contrast.apart += both * apart;
      // Unless a tile is several gaps wide, a jump cannot be told from a slope.
      if (std::max(left.width, right.width) < 4.9 * gap) continue;
      // Tiles that cross between the two points make a kink.
      const double clear = std::abs(rise) - std::abs(right.slope - left.slope) * gap / 2;
      const double jump = both * real(clear - unseen, left, right, inflation);
      contrast.jump += jump;
      contrast.rise += jump * rise;
    }
  }
  if (contrast.jump > 0) contrast.rise /= contrast.jump;
  return contrast;
}

}  // namespace locbayes::curve
