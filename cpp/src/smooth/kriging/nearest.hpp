// The nearest neighbours of a point, from a k-d tree.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "data/sample.hpp"

namespace locbayes::kriging {

constexpr int kMostAxes = 3;
using Location = std::array<double, kMostAxes>;

inline double squared_distance(const Location& a, const Location& b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
         (a[2] - b[2]) * (a[2] - b[2]);
}

class NearestPoints {
 public:
  /// Holds every `stride`-th of the locations.
  NearestPoints(const std::vector<Location>& locations, std::size_t stride);

  /// Appends the places of up to `count` among all the locations.
  void find(const Location& at, std::size_t count, std::vector<Index>& out) const;

 private:
  struct TreeNode {
    Location at;
    Index place;
    int axis;
  };
  /// Squared distances and places, with the farthest on top
  using Heap = std::vector<std::pair<double, Index>>;

  void build(std::size_t first, std::size_t last);
  void search(std::size_t first, std::size_t last, const Location& at, std::size_t count,
              Heap& heap) const;

  /// The middle of each range splits it.
  std::vector<TreeNode> nodes_;
};

}  // namespace locbayes::kriging
