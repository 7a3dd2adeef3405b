#pragma once

#include <vector>

#include "methods/tilings/average.hpp"
#include "methods/tilings/jumps.hpp"
#include "methods/tilings/path.hpp"

namespace locbayes::tilings {

/// The curve through the average: smooth, except at the breaks.
Path trace(Values x, std::vector<Probe> probes, const std::vector<Break>& breaks);

}  // namespace locbayes::tilings
