#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::curve {

constexpr std::size_t kReach = 32;  // cells in the longest tile
constexpr double kNever = -1e300;   // the log weight of a tile that is ruled out

/// One number for each tile on a run of cells. The tile (first, extra) covers the cells from
/// `first` to `first + extra`.
class TileTable {
 public:
  TileTable() = default;
  TileTable(std::size_t cells, double value) : values_(cells * kReach, value) {}

  std::size_t cells() const { return values_.size() / kReach; }
  double& operator()(std::size_t first, std::size_t extra) {
    return values_[first * kReach + extra];
  }
  const double& operator()(std::size_t first, std::size_t extra) const {
    return values_[first * kReach + extra];
  }

 private:
  std::vector<double> values_;
};

/// Turns the log weights of tiles into their probabilities, where a tiling's weight is the product
/// of its tiles'. Returns the probability of each cut, the two ends included.
std::vector<double> sum_over_tilings(TileTable& tiles);

}  // namespace locbayes::curve
