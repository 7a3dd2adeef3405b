#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "support/parallel.hpp"

namespace locbayes::curve {

/// The nodes [first, last) are fitted together, and the fit is kept on [keep_first, keep_last).
struct SplineBlock {
  std::size_t first;
  std::size_t last;
  std::size_t keep_first;
  std::size_t keep_last;
};

/// Cuts the pieces of a spline into blocks that fit the cache. A spline forgets a node within a few
/// tiles, and blocks overlap by many.
class SplineBlocks {
 public:
  /// `pieces` holds the first node of each, and then the number of nodes.
  explicit SplineBlocks(const std::vector<std::size_t>& pieces) {
    for (std::size_t piece = 0; piece + 1 < pieces.size(); ++piece) {
      const std::size_t start = pieces[piece];
      const std::size_t size = pieces[piece + 1] - start;
      const std::size_t count = (size + kNodes - 1) / kNodes;
      for (std::size_t k = 0; k < count; ++k) {
        const std::size_t first = size * k / count;
        const std::size_t last = size * (k + 1) / count;
        blocks_.push_back({start + first - std::min(first, kOverlap),
                           start + std::min(last + kOverlap, size), start + first, start + last});
      }
    }
  }

  std::size_t size() const { return blocks_.size(); }

  /// Calls `task(index, block)` for each.
  template <class Task>
  void each(int threads, Task task) const {
    parallel_for(size(), blocks_.back().last > kNodes ? threads : 1,
                 [&](std::size_t index) { task(index, blocks_[index]); });
  }

 private:
  static constexpr std::size_t kNodes = 6000;
  static constexpr std::size_t kOverlap = 300;

  std::vector<SplineBlock> blocks_;
};

}  // namespace locbayes::curve
