#pragma once

#include <vector>

#include "methods/tilings/average.hpp"
#include "methods/tilings/jumps.hpp"
#include "methods/tilings/path.hpp"
#include "support/buffer.hpp"

namespace locbayes::tilings {

/// The curve through the average: smooth, except at the breaks.
Path trace(Values x, Buffer<Probe> probes, const std::vector<Break>& breaks, int threads);

}  // namespace locbayes::tilings
