#pragma once

#include <cstddef>

namespace locbayes::shrinkage {

/// The posterior law of one row at a time. Each thread has its own.
class RowLaw {
 public:
  virtual ~RowLaw() = default;

  virtual void select(std::size_t row) = 0;
  /// √E(θ - estimate)²
  virtual double error(double estimate) = 0;
  /// P(θ > threshold)
  virtual double above(double threshold) = 0;
  /// The value with probability `tail` below it, or above it if `upper`.
  virtual double quantile(double tail, bool upper) = 0;
  virtual double false_sign_rate() = 0;
};

}  // namespace locbayes::shrinkage
