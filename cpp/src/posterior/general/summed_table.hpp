#pragma once

#include <algorithm>
#include <vector>

#include "posterior/general/terms.hpp"

namespace locbayes {

/// Under Gaussian noise on a grid: cumulative sums over the fringe of some windows, from which each
/// window's share follows by inclusion and exclusion. On each axis, the core is one bin.
class SummedTable {
 public:
  /// False if the table would be large, or costly for the `centres` that it may serve.
  bool fill(const Problem& problem, const Frames& frames, const Box& hull, const Box& core,
            Span<const Index> fringe, Index centres);
  /// Adds the rows of the fringe that lie in a window.
  void add(const Problem& problem, const Box& window, Digest& digest);

 private:
  // The ranks on one axis, and the step from bin to bin. Bin 0 stays empty.
  struct Axis {
    Index first, core_first, core_last;
    std::size_t bins, stride;

    std::size_t bin(Index rank) const {
      return 1 + std::min(rank, core_first) - first + std::max(rank - core_last + 1, 0);
    }
  };

  std::vector<Axis> axes_;
  // For each bin in turn: the count, the slope and the curvature.
  Buffer<double> table_, sum_;
  Design design_;
  Buffer<double> slope_, curvature_;
  std::vector<std::size_t> corners_;
};

}  // namespace locbayes
