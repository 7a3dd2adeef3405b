#include "local/posterior/bounded/hull_tree.hpp"

#include <algorithm>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes {

void HullTree::Level::close_block(const std::vector<Corner>& hull) {
  if (hull.size() <= SlidingHull::kMostCorners)
    corners.insert(corners.end(), hull.begin(), hull.end());
  ends.push_back(corners.size());
}

bool HullTree::Level::extend(Index block, std::vector<Corner>& hull) const {
  for (std::size_t i = ends[block]; i < ends[block + 1]; ++i) SlidingHull::extend(hull, corners[i]);
  return ends[block] < ends[block + 1];
}

HullTree::HullTree(const Sample& sample, const LimitRule& rule) : sample_(sample), rule_(rule) {
  std::vector<Corner> hull;
  for (Index blocks = sample.size() / kLeaf; blocks > 0; blocks /= 2) {
    Level level;
    for (Index k = 0; k < blocks; ++k) {
      if (k % 1024 == 0) checkpoint();
      hull.clear();
      if (levels_.empty()) {
        add_rows(k * kLeaf, (k + 1) * kLeaf, hull);
      } else if (!levels_.back().extend(2 * k, hull) || !levels_.back().extend(2 * k + 1, hull)) {
        hull.clear();
      }
      level.close_block(hull);
    }
    levels_.push_back(std::move(level));
  }
}

void HullTree::add_rows(Index first, Index last, std::vector<Corner>& hull) const {
  for (Index row = first; row < last; ++row) {
    SlidingHull::extend(hull, {sample_.x[row], rule_(sample_, row).low});
  }
}

void HullTree::corners(Index first, Index last, std::vector<Corner>& hull) const {
  Index leaf = (first + kLeaf - 1) / kLeaf;
  const Index end = std::max(leaf, last / kLeaf);
  hull.clear();
  add_rows(first, std::min(last, leaf * kLeaf), hull);
  while (leaf < end) {
    // The largest block that starts here and fits.
    std::size_t level = 0;
    Index length = 1;
    for (; leaf % (2 * length) == 0 && leaf + 2 * length <= end; length *= 2) ++level;
    if (!levels_[level].extend(leaf / length, hull)) return hull.clear();
    leaf += length;
  }
  add_rows(end * kLeaf, last, hull);
  if (hull.size() > SlidingHull::kMostCorners) hull.clear();
}

}  // namespace locbayes
