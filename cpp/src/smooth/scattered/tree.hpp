// One nested family of cuts, and the posterior over all the ways to prune it.
#pragma once

#include <vector>

#include "smooth/scattered/tile.hpp"

namespace locbayes::scattered {

struct Node {
  Extents frame;
  /// The probability that the window is a tile, given that no window around it is.
  double stop = 1;
  Tile tile;
  /// Unless `stop` is 1: the low side is the next node, and the high side the node `high`.
  Cut cut;
  std::size_t high = 0;
  /// No point lies where |t| is below this.
  double gap = 0;
  /// The sides may overlap where |t| is below this.
  double ramp = 0;
};

using Tree = std::vector<Node>;

/// Trees of different `number` cut in different places, which together are evenly spread.
Tree grow_tree(const Evidence& evidence, const Monomials& monomials, const Repertoire& repertoire,
               int number);

}  // namespace locbayes::scattered
