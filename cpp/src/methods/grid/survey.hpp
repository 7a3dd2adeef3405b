// Estimates the noise of a series once, from patches all over it.
#pragma once

#include <optional>

#include "methods/grid/noise_model.hpp"
#include "methods/grid/source.hpp"

namespace locbayes::grid {

/// Nothing if no cell was observed.
std::optional<NoiseModel> survey(const Source& source, const Noise& noise, int threads);

}  // namespace locbayes::grid
