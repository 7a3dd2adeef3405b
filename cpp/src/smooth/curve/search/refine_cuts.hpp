#pragma once

#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

/// How many gaps between points the cut at `index` stands for in a sum over all of them.
double gaps_represented(const Cuts& cuts, std::size_t index);

/// The mean number of points in the few tiles around each of `wanted`.
std::vector<double> tile_scale(const Cuts& cuts, Values probability, const Cuts& wanted);

/// New cuts, spaced so that each should have a probability near `share`: cells beside a likely cut
/// are divided, and runs of unlikely cuts are thinned. However wide that spacing is, the division
/// aims at no more than `most_share`, so that jumps are still found to the point.
Cuts refine_cuts(const Cuts& cuts, Values probability, double share, double most_share);

/// Whether nearly all cuts with a probability far above `share` are already placed to the point.
bool resolved(const Cuts& cuts, Values probability, double share);

}  // namespace locbayes::curve
