#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "locbayes/span.hpp"
#include "support/buffer.hpp"

namespace locbayes {

/// The number of a row. 32 bits keep index arithmetic in vector registers.
using Index = std::int32_t;
constexpr std::size_t kMaxRows = 2'000'000'000;

struct TableCoding;

/// The observed rows, checked, by rising x. Ties go by rising y, so the caller's order is lost.
struct Sample {
  Buffer<double> x;
  /// In multiples of `y_unit`, as is everything in the core that has the units of y.
  Buffer<double> y;
  /// Positive precisions in multiples of `weight_unit`. Empty if they are all equal.
  Buffer<double> weight;
  /// The caller's row behind each row. Empty if they are the same.
  Buffer<Index> rows;
  /// The number of distinct x below each row's. Empty if there are no ties.
  Buffer<Index> site;

  /// With several dimensions, `points` holds each row's coordinates in turn. The rows then follow a
  /// path through near neighbours, and `x` is the position along it, so that a law can estimate its
  /// parameters as on a curve.
  int dimensions = 1;
  Buffer<double> points;
  /// With several dimensions, the corners of the box that holds the points.
  std::vector<double> lowest_x;
  std::vector<double> highest_x;
  /// With several dimensions, the columns in an order that their values decide.
  std::vector<int> column_order;
  /// Null unless the points are the coded rows of a table.
  std::shared_ptr<const TableCoding> table;

  /// A power of two that keeps the squares of y in range. It is 1 for all ordinary data.
  double y_unit = 1;
  double weight_unit = 1;
  double lowest_y = 0;
  double highest_y = 0;
  /// The caller's rows, observed or not.
  std::size_t caller_rows = 0;
  /// Whether x differs from the caller's: it is coded, or some that were very close are now equal.
  bool x_was_moved = false;

  Index size() const { return static_cast<Index>(x.size()); }
  double span() const { return x.back() - x.front(); }
  double weight_at(Index i) const { return weight.empty() ? 1 : weight[i]; }
  Index caller_row(Index i) const { return rows.empty() ? i : rows[i]; }
  double lowest(int axis) const { return dimensions == 1 ? x.front() : lowest_x[axis]; }
  double highest(int axis) const { return dimensions == 1 ? x.back() : highest_x[axis]; }
  const Buffer<double>& coordinates() const { return dimensions == 1 ? x : points; }
  const double* point(Index i) const { return &points[static_cast<std::size_t>(i) * dimensions]; }
  /// The rounding error of y, below which no noise can be told from none.
  double y_rounding() const;

  /// A size of additive noise at weight 1, in the caller's units. It stays positive where y is so
  /// small that the product underflows.
  double caller_scale(double size) const;

  /// The first row after those that share the x of row `i`.
  Index end_of_tie(Index i) const;
  /// The number of distinct x in the rows [first, last).
  Index distinct(Index first, Index last) const {
    return site.empty() || first == last ? last - first : site[last - 1] - site[first] + 1;
  }

  /// Sets `lowest_y` and `highest_y`, after y has changed.
  void find_range_of_y();
  /// The same, and sets `site`, after the rows have changed.
  void survey_rows();
  /// Moves the common factor of `weight` into `weight_unit`, so that the largest is 1.
  void normalise_weights();
  /// These rows of a curve, in this order. The caller must see to it that x still rises.
  Sample pick(const std::vector<std::size_t>& places) const;
  /// Removes the rows whose weight has become 0, after a law has changed `weight` and `y`.
  void drop_weightless_rows();
};

/// Checks and sorts the caller's rows, and drops those with NaN for y or 0 for a weight.
Sample make_sample(Values x, Values y, Values weights, int threads);
/// The same for points that each have their `dimensions` coordinates in turn.
Sample make_sample(Values x, int dimensions, Values y, Values weights, int threads);

/// The number of points in `x`. Refuses a point that is incomplete.
std::size_t count_points(Values x, int dimensions);

}  // namespace locbayes
