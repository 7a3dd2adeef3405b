// A fitted structural model, on the scale of its link.
#pragma once

#include <cstdint>
#include <memory>

#include "locbayes/regress.hpp"
#include "structural/posterior.hpp"
#include "structural/trial.hpp"

namespace locbayes::structural {

/// Under the logarithm, each cycle has the mean factor 1, and f is the mean of the readings.
class StructuralFit {
 public:
  /// The `kept` terms are worked out at the rows, once for all.
  StructuralFit(ModelTrial trial, int threads, const Terms& kept = kCurve);
  StructuralFit(const StructuralFit&) = delete;
  StructuralFit& operator=(const StructuralFit&) = delete;

  const ModelTrial& trial() const { return trial_; }
  /// False if the filter has lost all its digits, as exact readings on very uneven x can make it
  bool is_sound() const;
  Link link() const { return trial_.link; }
  /// Rising
  std::vector<double> periods() const;

  /// `x` rises.
  MeansAndVariances at(Values x, const Terms& terms) const;
  /// The terms and their derivatives up to `order`
  std::vector<Derivatives> derivatives(Values x, Terms terms, int order) const;
  std::vector<double> draw_errors(Values x, const Terms& terms, std::size_t count,
                                  std::uint64_t seed) const;

  double volatility_at(double x) const;
  /// Of the white noise of a reading that has one of the sample's weights, and the mean g
  double white_variance(double x, double weight, double g) const;
  /// With sizes on the link's scale
  const std::vector<Jump>& jumps() const { return jumps_; }

 private:
  void find_mean_factors();
  MeansAndVariances steepness(Values x, int order) const;

  ModelTrial trial_;
  Buffer<RowScores> scores_;
  Terms kept_;
  MeansAndVariances at_rows_;
  StatePosterior posterior_;
  int threads_;
  std::vector<Jump> jumps_;
  std::vector<double> log_mean_factors_;
  double log_mean_noise_ = 0;
};

}  // namespace locbayes::structural
