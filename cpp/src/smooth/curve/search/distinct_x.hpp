#pragma once

#include <vector>

#include "data/sample.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

/// The distinct x of a sample, in a unit not too far from its span. The sample outlives them.
class DistinctX {
 public:
  DistinctX(const Sample& sample, int threads);
  DistinctX(const DistinctX&) = delete;
  DistinctX& operator=(const DistinctX&) = delete;

  Values x() const { return x_; }
  /// The first row at each distinct x and then the number of rows, or nothing if no two rows tie.
  const std::vector<std::size_t>& ties() const { return ties_; }

  /// One point for each distinct x, from one for each row. It lasts until the next call, and no
  /// longer than the rows.
  DistinctRows merge(Values y, Values weight);
  /// Σ w (y - mean)² within the ties of the last merge
  double tied_squares() const { return tied_squares_; }

  /// A power of two that takes the sample's x to these.
  const double x_scale;

 private:
  Values x_;
  Buffer<double> own_x_;  // unless the sample's will do
  std::vector<std::size_t> ties_;
  Buffer<double> merged_y_;
  Buffer<double> merged_weight_;
  double tied_squares_ = 0;
};

/// A sample's weights, with a mean of 1.
struct RowWeights {
  RowWeights(const Sample& sample, int threads);

  Buffer<double> values;
  /// Takes a scale of the noise at the sample's weight 1 to the same at this weight 1.
  double scale_factor = 1;
};

}  // namespace locbayes::curve
