// Readings far beyond all their neighbours, which would swamp a first fit.
#pragma once

#include "data/responses.hpp"

namespace locbayes::scattered {

/// The middle of some of the values, and their range without the outer twentieths.
struct Bulk {
  explicit Bulk(Values values);

  double median;
  double range;
};

/// The values, with each that lies far beyond its neighbours along the path drawn in to them. `sd`
/// is the noise's at weight 1. `points` holds the coordinates of each row in turn.
Buffer<double> winsorise_along_path(Values points, const WeightedRows& rows, double sd);

}  // namespace locbayes::scattered
