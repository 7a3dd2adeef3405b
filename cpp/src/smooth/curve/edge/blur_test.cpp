#include "smooth/curve/edge/blur_test.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes::curve {

// The layer of readings next to the edge is compared with those behind it. Even at a sharp edge it
// is short of a reading or two for each tile. A one-sided density is taken to fall at half the
// exponential's rate, since many that users bring start flat.
bool edge_seems_blurred(const EdgeRows& rows, const Glimpse& some, double tiles,
                        double pilot_tiles) {
  // A sharp edge resolves more detail than the pilot, the more so the longer the tiles.
  const double usual = 1.6 * std::max(std::pow(rows.y.size() / (300 * pilot_tiles), 0.08), 1.0);
  if (tiles > usual * pilot_tiles + 3 && tiles * 30 < rows.y.size()) return true;
  const double excused = ((rows.side == 0 ? 8 : 3) + 1.5 * tiles) / some.stride;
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
  for (int step = 0; step < std::log(0.28 * count / 30) / -std::log(0.6); ++step) {
    const double layer = 0.28 * std::pow(0.6, step);
    const double back = std::min(6 * layer, layer + 0.4);
    const double first = within(layer);
    const double expected =
        (within(back) - first) * layer / (back - layer) * (1 + back / 4 * std::abs(rows.side));
    if (expected - first > std::max(excused + 1.6 * std::sqrt(expected), 0.2 * expected))
      return true;
  }
  return false;
}

}  // namespace locbayes::curve
