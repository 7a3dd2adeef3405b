#pragma once

#include <vector>

#include "smooth/curve/edge/edge_rows.hpp"

namespace locbayes::curve {

/// Isolated readings beyond the noise's edge. One of them would drag the edge, or get a tile of its
/// own. Several together are a peak.
class EdgeOutliers {
 public:
  /// Finds those that stand far out from their neighbours.
  EdgeOutliers(const CurveProblem& problem, const EdgeRows& rows);

  /// Finds those beyond the edge of a Gaussian pilot, instead. Returns whether one that the pilot
  /// did not see has proved sound.
  bool compare_with(const CubicPath& pilot);

  /// The readings, with each outlier moved to where it has no say.
  Values y() const { return found_.empty() ? rows_.y : Values(y_); }
  /// The weights for a Gaussian fit, next to 0 at each outlier.
  Values weight() const { return found_.empty() ? rows_.weights.values : weight_; }
  const std::vector<std::size_t>& rows() const { return found_; }

 private:
  void move(std::size_t row, double to);

  const CurveProblem& problem_;
  const EdgeRows& rows_;
  std::vector<std::size_t> found_;
  Buffer<double> y_;
  Buffer<double> weight_;
};

}  // namespace locbayes::curve
