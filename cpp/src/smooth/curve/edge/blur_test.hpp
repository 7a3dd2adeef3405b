// Noise whose edge is not as sharp as its law says.
#pragma once

#include "smooth/curve/edge/edge_rows.hpp"

namespace locbayes::curve {

/// Whether the readings thin out toward the edge of a fit that took it for sharp. Such a fit
/// follows the outermost readings, and leaves the true edge behind, or breaks into far more tiles
/// than its Gaussian pilot.
bool edge_seems_blurred(const EdgeRows& rows, const Subsample& some, double tiles,
                        double pilot_tiles);

}  // namespace locbayes::curve
