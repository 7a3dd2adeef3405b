#pragma once

#include <vector>

#include "local/posterior/bounded/sliding_hull.hpp"

namespace locbayes {

/// The upper hulls of the lower limits in dyadic blocks of rows. A wide window that is visited only
/// now and then gets its hull from a few of them. It may be used from several threads.
class HullTree {
 public:
  using Corner = SlidingHull::Corner;

  HullTree(const Sample& sample, const LimitRule& rule);

  /// The corners of the rows [first, last) from left to right, or none if there are too many.
  void corners(Index first, Index last, std::vector<Corner>& hull) const;

 private:
  static constexpr Index kLeaf = 32;

  // Block k has the corners from ends[k] up to ends[k + 1], or none if there were too many.
  struct Level {
    std::vector<Corner> corners;
    std::vector<std::size_t> ends{0};

    void close_block(const std::vector<Corner>& hull);
    bool extend(Index block, std::vector<Corner>& hull) const;
  };

  void add_rows(Index first, Index last, std::vector<Corner>& hull) const;

  const Sample& sample_;
  LimitRule rule_;
  std::vector<Level> levels_;
};

}  // namespace locbayes
