#pragma once

#include <vector>

#include "smooth/curve/search/tile_model.hpp"

namespace locbayes::curve {

/// What one round of the search sums over.
struct RoundInput {
  Cuts cuts;
  std::vector<double> scale;  // the points in a typical tile near each cut
  Penalties penalties;
  bool last;
};

struct Round {
  std::vector<double> probability;  // of each cut
  TileTotals totals;
  Average average;  // empty unless the round is the last or the model needs a pilot
};

/// The posterior over all tilings by the input's cuts.
Round run_round(const DistinctRows& series, const TileModel& model, const RoundInput& input,
                int threads);

}  // namespace locbayes::curve
