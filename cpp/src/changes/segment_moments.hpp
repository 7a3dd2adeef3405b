// The model of one segment: a constant or a line, plus AR(1) noise of its own variance.
#pragma once

#include <Eigen/Core>
#include <array>

#include "changes/standard_series.hpp"

namespace locbayes::changes {

/// The autocorrelations that noise may have, from white noise to a random walk.
constexpr std::array<double, 5> kCorrelations = {0, 0.4, 0.7, 0.9, 1};

struct SegmentFit {
  /// Less the penalties.
  double log_evidence;
  double correlation;
  double slope;
};

/// The summary statistics of a run of rows. They are centred, so that a short run keeps its digits.
class SegmentMoments {
 public:
  /// Of the rows [first, last), which are at least one.
  SegmentMoments(const StandardSeries& series, Index first, Index last);

  Index first() const { return first_; }
  Index last() const { return last_; }

  /// `next` starts where this run ends.
  void append(const SegmentMoments& next);

  /// The best of the models. It needs three rows.
  SegmentFit fit() const;

 private:
  void add_row(Index row);
  void add(double weight, const Eigen::Vector4d& mean);

  const StandardSeries* series_;
  Index first_;
  Index last_;
  // Of (x, Δx, y, Δy), over all rows but the first.
  double weight_ = 0;
  Eigen::Vector4d mean_ = Eigen::Vector4d::Zero();
  Eigen::Matrix4d scatter_ = Eigen::Matrix4d::Zero();
};

}  // namespace locbayes::changes
