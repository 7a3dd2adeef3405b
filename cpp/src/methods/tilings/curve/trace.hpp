#pragma once

#include <vector>

#include "methods/tilings/curve/path.hpp"
#include "methods/tilings/tiles/average.hpp"
#include "methods/tilings/tiles/jumps.hpp"
#include "support/buffer.hpp"

namespace locbayes::tilings {

/// The curve through the average: smooth, except at the breaks.
Path trace(Values x, Buffer<Probe> probes, const std::vector<Break>& breaks, int threads);

}  // namespace locbayes::tilings
