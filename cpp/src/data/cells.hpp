// A k-d tree on a sample's rows.
#pragma once

#include <vector>

#include "data/sample.hpp"

namespace locbayes {

/// A closed box. It is empty if `low` exceeds `high` on some axis.
struct Box {
  std::vector<double> low, high;
};

/// Halves the rows again and again, across the axis on which they spread over the most windows.
/// Rows go by their place in the tree's own order.
class Cells {
 public:
  /// Holds the places [first, last).
  struct Branch {
    std::size_t number = 1;
    Index first = 0;
    Index last = 0;

    Index size() const { return last - first; }
    Index middle() const { return first + size() / 2; }
    Branch child(bool upper) const {
      return upper ? Branch{2 * number + 1, middle(), last} : Branch{2 * number, first, middle()};
    }
  };
  struct AxisCut {
    int axis = 0;
    double at = 0;

    bool is_below(const double* point) const { return point[axis] >= at; }
  };

  /// `sides` gives the shape of the windows, and a leaf holds at most `leaf` rows.
  Cells(const Sample& sample, std::vector<double> sides, Index leaf);

  int dimensions() const { return static_cast<int>(sides_.size()); }
  const double* point(Index place) const { return &points_[place * sides_.size()]; }
  /// The sample's row at each place.
  const std::vector<Index>& rows() const { return rows_; }
  const Box& bounds() const { return bounds_; }
  /// Half the side of a window, and the rounding error of x, which counts as inside.
  double reach(int axis, double width) const { return width * sides_[axis] / 2 + rounding_[axis]; }
  double side(int axis) const { return sides_[axis]; }

  Branch root() const { return {1, 0, static_cast<Index>(rows_.size())}; }
  bool is_leaf(const Branch& node) const { return node.size() <= leaf_; }
  const AxisCut& cut(const Branch& node) const { return cuts_[node.number]; }
  /// The first place of the leaf whose cell holds the point.
  Index locate(const double* point) const;

  /// Appends the places in a box.
  void find(const Box& box, std::vector<Index>& found) const { find(root(), box, found); }
  /// Appends those of `places` that lie in the box to `inside`, and the others to `outside` unless
  /// that is null.
  void sort_out(Span<const Index> places, const Box& box, std::vector<Index>& inside,
                std::vector<Index>* outside = nullptr) const;
  /// The least box that holds some places.
  void enclose(Span<const Index> places, Box& box) const;

 private:
  void split(const Branch& node);
  void find(const Branch& node, const Box& box, std::vector<Index>& found) const;

  std::vector<double> sides_, rounding_;
  Index leaf_;
  Box bounds_;
  Buffer<double> points_;
  std::vector<Index> rows_;
  std::vector<AxisCut> cuts_;
};

}  // namespace locbayes
