// Whether the tiles that meet at a cut disagree there.
#pragma once

#include <vector>

namespace locbayes::curve {

/// A tile's polynomial at one of its two cuts.
struct TileEnd {
  double probability;
  double value;
  double variance;
  double slope;
  double terms;
  double width;  // of the tile, in x
};

struct CutContrast {
  double probability = 0;  // that the cut is made
  double apart = 0;        // that it is made and the tiles disagree there
  double jump = 0;         // that it is made and f jumps there
  double rise = 0;         // of f, if it does
};

/// `gap` is the distance between the points on either side. `inflation` multiplies the variances.
CutContrast contrast_tiles(const std::vector<TileEnd>& before, const std::vector<TileEnd>& after,
                           double gap, double inflation);

}  // namespace locbayes::curve
