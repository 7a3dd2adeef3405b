#pragma once

#include "smooth/curve/tiles/moments.hpp"

namespace locbayes::curve {

struct Screening {
  Cuts cuts;
  SummedSeries series;
};

/// The cuts that the search starts from. The series is halved again and again, for as long as some
/// block inside fits clearly better in two halves than whole. So cuts are dense only where the
/// curve has detail, and the tiles that nearly all of a long smooth curve offers are never scored.
Screening first_cuts(const DistinctRows& series, double variance, int max_degree, int threads);

}  // namespace locbayes::curve
