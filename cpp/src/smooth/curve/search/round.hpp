#pragma once

#include <vector>

#include "smooth/curve/search/tile_model.hpp"

namespace locbayes::curve {

/// What one round of the search sums over.
struct Trial {
  Cuts cuts;
  std::vector<double> scale;  // the points in a typical tile near each cut
  Prices prices;
  bool last;
};

struct Round {
  std::vector<double> probability;  // of each cut
  Tally tally;
  Average average;  // empty unless the round is the last or the model needs a pilot
};

/// The posterior over all tilings by the trial's cuts.
Round run_round(const DistinctRows& series, const TileModel& model, const Trial& trial,
                int threads);

}  // namespace locbayes::curve
