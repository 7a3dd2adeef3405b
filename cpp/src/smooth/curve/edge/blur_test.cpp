#include "smooth/curve/edge/blur_test.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {

// The layer of readings next to the edge is compared with those behind it. Even at a sharp edge it
// is short of a reading or two for each tile. A one-sided density is taken to fall at half the
// exponential's rate, since many that users bring start flat.
bool edge_seems_blurred(const EdgeRows& rows, const Subsample& some, double tiles,
                        double pilot_tiles) {
  // Even a sharp edge resolves more detail than the pilot.
  if (tiles > tuning::kUsualTileRatio * pilot_tiles + 3) return true;
  const double excused =
      ((rows.side == 0 ? tuning::kTwoSidedShortfall : 0) + tuning::kShortfallPerTile * tiles) /
      some.stride;
  const double count = some.y.size();
  std::vector<double> depths(some.y.size());
  for (std::size_t i = 0; i < depths.size(); ++i) {
    depths[i] = depth_inside(rows.side,
                             (some.y[i] - some.mean[i]) * std::sqrt(some.weight[i]) / rows.scale);
  }
  const auto within = [&](double most) -> double {
    return std::count_if(depths.begin(), depths.end(),
                         [most](double depth) { return depth < most; });
  };
  constexpr double kThinning = 0.6;
  constexpr double kFewestInLayer = 30;
  const double layers =
      std::log(kFewestInLayer / (tuning::kThickestLayer * count)) / std::log(kThinning);
  for (int step = 0; step < layers; ++step) {
    const double layer = tuning::kThickestLayer * std::pow(kThinning, step);
    const double back =
        std::min(tuning::kReferenceLayers * layer, layer + tuning::kThickestReference);
    const double first = within(layer);
    const double expected =
        (within(back) - first) * layer / (back - layer) * (1 + back / 4 * std::abs(rows.side));
    if (expected - first > std::max(excused + tuning::kShortfallSds * std::sqrt(expected),
                                    tuning::kLeastShortfallShare * expected))
      return true;
  }
  return false;
}

}  // namespace locbayes::curve
