#include "local/posterior/edge/sliding_hull.hpp"

#include <algorithm>

namespace locbayes {
SlidingHull::Corner SlidingHull::corner(Index row) const {
  const RowLimits limits = rule_(sample_, row);
  return {limits.x, side_ == HullSide::kLower ? limits.low : -limits.high};
}

void SlidingHull::restart(Index first, Index last) {
  first_ = first;
  pivot_ = last_ = last;
  right_.clear();
  undo_.resize(last - first);
  left_height_ = 0;
  for (Index row = last - 1; row >= first; --row) {
    Corner next = corner(row);
    Index height = left_height_;
    if (height > 0 && left_[height - 1].x == next.x) next.y = std::max(next.y, left_[--height].y);
    while (height >= 2 && sags(next, left_[height - 1], left_[height - 2])) --height;
    if (height == static_cast<Index>(left_.size())) left_.push_back(next);
    undo_[last - 1 - row] = {left_[height], left_height_};
    left_[height] = next;
    left_height_ = height + 1;
  }
}

Span<const SlidingHull::Corner> SlidingHull::corners(Index first, Index last) {
  if (first < first_ || last < last_ || first >= pivot_) restart(first, last);
  for (; first_ < first; ++first_) {
    const Undo& undo = undo_[pivot_ - 1 - first_];
    left_[left_height_ - 1] = undo.corner;
    left_height_ = undo.height;
  }
  for (; last_ < last; ++last_) extend(right_, corner(last_));
  if (left_height_ + right_.size() > kMostCorners) return {};

  // The bridge between the two hulls leaves left_[0, i) and right_[0, j) beneath it.
  Index i = 0;
  std::size_t j = 0;
  for (bool moved = !right_.empty(); moved;) {
    while (i + 1 < left_height_ && sags(left_[i + 1], left_[i], right_[j])) ++i;
    const std::size_t before = j;
    while (j + 1 < right_.size() && sags(left_[i], right_[j], right_[j + 1])) ++j;
    moved = j != before;
  }
  merged_.resize(kMostCorners);
  Corner* end = std::reverse_copy(left_.data() + i, left_.data() + left_height_, merged_.data());
  for (; j < right_.size(); ++j) *end++ = right_[j];
  return {merged_.data(), static_cast<std::size_t>(end - merged_.data())};
}

}  // namespace locbayes
