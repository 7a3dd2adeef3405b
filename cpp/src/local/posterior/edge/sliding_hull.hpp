#pragma once

#include <vector>

#include "local/posterior/edge/limits.hpp"
#include "support/buffer.hpp"

namespace locbayes {

/// The upper convex hull of a window's lower limits, or of its upper limits negated. Only these
/// rows can hold back a line. Each row is visited twice as the window slides over it.
class SlidingHull {
 public:
  struct Corner {
    double x;
    double y;
  };
  enum class HullSide { kLower, kUpper };

  /// Beyond this many corners, a hull no longer saves work.
  static constexpr std::size_t kMostCorners = 512;

  SlidingHull(const Sample& sample, const LimitRule& rule, HullSide side)
      : sample_(sample), rule_(rule), side_(side) {}

  /// The corners of the rows [first, last) from left to right, or none if there are too many.
  Span<const Corner> corners(Index first, Index last);

  /// Adds a point at or beyond the right end of a hull.
  static void extend(std::vector<Corner>& hull, const Corner& next) {
    if (!hull.empty() && hull.back().x == next.x) {
      if (hull.back().y >= next.y) return;
      hull.pop_back();
    }
    while (hull.size() >= 2 && sags(hull.end()[-2], hull.back(), next)) hull.pop_back();
    hull.push_back(next);
  }

 private:
  /// Whether `middle` is on or below the chord of its neighbours.
  static bool sags(const Corner& left, const Corner& middle, const Corner& right) {
    return (middle.y - left.y) * (right.x - left.x) <= (right.y - left.y) * (middle.x - left.x);
  }

  // What pushing a row onto the left stack replaced.
  struct Undo {
    Corner corner;
    Index height;
  };

  Corner corner(Index row) const;
  void restart(Index first, Index last);

  const Sample& sample_;
  LimitRule rule_;
  HullSide side_;

  // The hull of [first_, pivot_) from right to left, and of [pivot_, last_) from left to right.
  Index first_ = 0;
  Index pivot_ = 0;
  Index last_ = 0;
  Buffer<Corner> left_;
  Index left_height_ = 0;
  Buffer<Undo> undo_;
  std::vector<Corner> right_;
  Buffer<Corner> merged_;
};

}  // namespace locbayes
