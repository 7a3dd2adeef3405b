// The posterior of a structural model, at any x.
#pragma once

#include "structural/kalman.hpp"

namespace locbayes::structural {

struct MeansAndVariances {
  Buffer<double> mean, variance;
};

/// Keeps the filter's and the smoother's states between blocks of rows only. A block is gone
/// through again whenever something within it is asked for.
class StatePosterior {
 public:
  /// The rows must outlive this. What is not null is filled in for each row on the way: its scores,
  /// and the posterior of `terms`.
  StatePosterior(Model model, Observations rows, Buffer<RowScores>* scores = nullptr,
                 MeansAndVariances* at_rows = nullptr, const Terms& terms = kCurve);

  const Model& model() const { return model_; }
  /// r and N at the first row
  const StateMoments& first_scores() const { return backward_.front(); }

  /// `x` rises. A derivative of the trend has the variance of its mean over a step.
  MeansAndVariances at(Values x, const Terms& terms, int threads) const;

 private:
  void evaluate(std::size_t block, Values x, const Terms& terms, double* mean,
                double* variance) const;

  Model model_;
  Observations rows_;
  std::size_t block_rows_;
  std::vector<StateMoments> forward_, backward_;
};

/// Of all the rows, in memory that does not grow with the state.
Innovations innovations_of(const Model& model, Observations rows);

}  // namespace locbayes::structural
