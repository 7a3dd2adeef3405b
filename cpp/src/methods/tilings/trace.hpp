#pragma once

#include <vector>

#include "methods/tilings/jumps.hpp"
#include "methods/tilings/path.hpp"

namespace locbayes::tilings {

/// The curve through the average: smooth, except at the sure breaks.
Path trace(Values x, std::vector<Probe> probes, std::vector<Break> breaks);

}  // namespace locbayes::tilings
