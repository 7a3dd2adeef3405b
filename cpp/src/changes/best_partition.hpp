// The most probable division of a series into segments.
#pragma once

#include <vector>

#include "changes/standard_series.hpp"

namespace locbayes::changes {

/// The first row of each segment, and then the number of rows.
std::vector<Index> best_partition(const StandardSeries& series);

}  // namespace locbayes::changes
