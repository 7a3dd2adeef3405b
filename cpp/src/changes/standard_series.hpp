// The readings without their units and their outliers.
#pragma once

#include <vector>

#include "data/sample.hpp"

namespace locbayes::changes {

struct StandardSeries {
  /// Rises from 0 to 1. Tied rows are in a random order.
  std::vector<double> x;
  /// Has mean 0 and sd 1.
  std::vector<double> y;
  /// Has mean 1.
  std::vector<double> weight;
  /// A variance that every reading is taken to have besides its own. Without it, a chance run of
  /// equal counts would have unbounded likelihood.
  double discrete_variance = 0;
  /// The squared height of the usual spike, which is near the variance of white noise.
  double usual_variance = 0;

  Index size() const { return static_cast<Index>(x.size()); }
  bool can_cut_before(Index row) const { return x[row] > x[row - 1]; }
};

/// The fewest rows between two changes. A shorter run of far readings is taken for outliers.
constexpr Index kShortestSegment = 4;

/// Empty if the sample is too short to change, or constant but for outliers.
StandardSeries standardise(const Sample& sample);

}  // namespace locbayes::changes
