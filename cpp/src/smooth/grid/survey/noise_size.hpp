// Whether the size of the noise follows the level of f or the place.
#pragma once

#include <vector>

#include "smooth/grid/survey/noise_variance.hpp"

namespace locbayes::grid {

/// `zero` is the level at which the caller's readings are 0, and `event` the size of a count, or 0
/// if they are no counts. `by_place` allows a size that varies with the place.
NoiseSize find_noise_size(const std::vector<Patch>& patches, double zero, double event,
                          bool by_place);

}  // namespace locbayes::grid
