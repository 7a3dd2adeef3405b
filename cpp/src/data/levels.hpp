#pragma once

#include <utility>
#include <vector>

#include "data/cells.hpp"

namespace locbayes {

/// The distinct values on each axis, for rows that lie on a line or fill much of a grid.
class Levels {
 public:
  Levels() = default;
  /// It stays empty if the rows lie on no such grid.
  explicit Levels(const Cells& cells);

  bool empty() const { return values_.empty(); }
  Index rank(Index place, int axis) const { return ranks_[place * values_.size() + axis]; }
  Values values(int axis) const { return values_[axis]; }
  /// The ranks [first, last) of the values that a box holds on one axis.
  std::pair<Index, Index> within(const Box& box, int axis) const;

 private:
  std::vector<std::vector<double>> values_;
  Buffer<Index> ranks_;
};

}  // namespace locbayes
