// The principal components of a picture's channels. They gather the detail that the channels share
// into a few pictures, and leave little but noise in the rest.
#pragma once

#include <vector>

#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/source.hpp"

namespace locbayes::grid {

/// There are two channels or more, all noisy readings of a mean, and of one shape. If `measures`,
/// the noise of each component is estimated, and else the channels' noises are taken for
/// independent. Nothing if too few cells were observed in all the channels.
std::optional<Components> find_components(const std::vector<const Source*>& sources,
                                          const std::vector<const NoiseModel*>& models,
                                          bool measures, int threads);

}  // namespace locbayes::grid
