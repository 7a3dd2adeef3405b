// Which readings to set aside.
#pragma once

#include <vector>

#include "fit/auto/residuals.hpp"
#include "noise/spikes.hpp"

namespace locbayes::recognise {

/// The places, rising, of the spikes that a fit confirms, and of lone residuals as large. All
/// thresholds are multiplied by `caution`.
std::vector<std::size_t> find_outliers(const Residuals& residuals, const std::vector<Spike>& spikes,
                                       double caution);

}  // namespace locbayes::recognise
