// The fitted curve on the working scale: a cubic in pieces, with its uncertainty.
#pragma once

#include <vector>

#include "locbayes/span.hpp"
#include "smooth/curve/path/spline.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// It holds from `start` up to the start of the next.
struct Segment {
  double start;
  double origin;  // where the values below are taken
  Jet f;
  double variance;
  double variance_slope;
  double width;   // of the tiles
  bool opens;     // whether it follows a break or the start
  bool observed;  // whether its origin is a point of the series

  LOCBAYES_INLINE double variance_at(double x) const {
    return std::abs(variance + variance_slope * (x - origin));
  }
};

/// A range [start, end) in which f may or may not have made a jump yet.
struct JumpInterval {
  double start;
  double end;
  double size;
  double chance;      // that it has
  double drawn;       // the share of it that the curve has climbed
  double in_segment;  // the share of it that the segments have climbed: 0 or 1
};

/// Its points are `x * scale`, and `x` rises.
struct CubicPath {
  Buffer<Segment> segments;
  std::vector<JumpInterval> jump_intervals;

  /// The segments and their derivatives at one point, without the jumps' intervals.
  Jet jet(double x) const;

  /// `width` may be null, and then so may `sd`.
  void evaluate(Values x, double scale, double* value, double* sd, double* width) const;

  /// The interval that leaves the probability `tail` on either side.
  void band(Values x, double scale, double tail, double* low, double* high) const;

 private:
  std::size_t find(double x) const;

  template <class Visit>
  void in_jump_intervals(Values x, double scale, Visit visit) const;
};

}  // namespace locbayes::curve
