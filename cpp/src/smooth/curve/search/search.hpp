#pragma once

#include <numeric>
#include <vector>

#include "smooth/curve/search/tile_model.hpp"
#include "smooth/curve/tiles/jumps.hpp"

namespace locbayes::curve {

struct TilingPosterior {
  CubicPath path;
  std::vector<Break> breaks;
  Cuts cuts;
  std::vector<double> probability;  // of each cut
  /// On the path's variance, for the band alone.
  double inflation = 1;

  /// How many there are, on average.
  double tiles() const { return std::accumulate(probability.begin(), probability.end(), -1.0); }
};

/// Averages over the tilings of the series. The sum over all cuts is taken as a quadrature: each
/// round moves the candidate cuts to where the last one found the probability, and fits the
/// penalties and the model's scale to the data.
TilingPosterior average_tilings(const DistinctRows& series, TileModel& model, Cuts cuts,
                                int max_degree, int threads);

}  // namespace locbayes::curve
