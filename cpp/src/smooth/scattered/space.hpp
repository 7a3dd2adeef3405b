// Takes columns of any units and spread to the cube [-1, 1]ᵈ.
#pragma once

#include <cstddef>
#include <vector>

#include "data/sample.hpp"
#include "smooth/scattered/rows.hpp"

namespace locbayes::scattered {

/// Points in the cube, with a row for each coordinate: the axes, and then a straight twin of each
/// axis that is warped. The padding is 0.
struct PointSet {
  PointSet(int axes, int coordinates, std::size_t count)
      : axes(axes), coordinates(coordinates), count(count), at(coordinates, count) {}

  /// Every `step`-th point.
  PointSet thinned(std::size_t step) const;

  int axes;
  int coordinates;
  std::size_t count;
  Matrix at;
};

/// A rising map from one column onto [-1, 1]. It is linear unless the column has long tails, which
/// asinh then draws in.
class Axis {
 public:
  /// A column that does not vary.
  Axis() = default;
  Axis(const Sample& sample, int column);

  double operator()(double x) const { return (warp(x) - middle_) * stretch_; }
  /// The change in x for a change of 1 in the cube.
  double unit_at(double x) const;

  bool warps() const { return knee_ > 0; }
  /// The linear map of the same column.
  Axis straightened(const Sample& sample) const;

  int column() const { return column_; }
  /// The number of distinct values, as far as kManyLevels.
  int levels() const { return levels_; }
  static constexpr int kManyLevels = 128;

 private:
  double warp(double x) const;
  void span(double lowest, double highest);

  int column_ = 0;
  int levels_ = 1;
  double origin_ = 0;
  double knee_ = 0;  // the distance from the origin at which the map curves, or 0 for never
  double middle_ = 0;
  double stretch_ = 0;
};

/// An axis for each column that varies and repeats no other, and at least two.
class Space {
 public:
  explicit Space(const Sample& sample);

  Span<const Axis> axes() const { return {coordinates_.data(), axes_}; }
  /// The axes, and then the straight twins of those that are warped.
  const std::vector<Axis>& coordinates() const { return coordinates_; }
  /// The place of a column among the axes, or -1.
  int axis_of(int column) const { return columns_[column].axis; }
  std::size_t columns() const { return columns_.size(); }
  /// A window's width at `x` in a column's own units, given the logs of its widths in the cube. It
  /// is the column's span if that has no axis.
  double width(std::size_t column, double x, const double* log_widths) const;
  /// `x` has each point's coordinates in turn.
  PointSet map(Values x) const;

 private:
  struct Column {
    double span;
    int axis = -1;
  };

  std::vector<Column> columns_;
  std::vector<Axis> coordinates_;
  std::size_t axes_;
};

}  // namespace locbayes::scattered
