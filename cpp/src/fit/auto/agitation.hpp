// A fit runs through noise that is far larger than it assumed, and leaves no residual to show it.
#pragma once

#include <utility>
#include <vector>

#include "data/series.hpp"

namespace locbayes::recognise {

/// A sensor that is off, stuck or clipped for a while has no noise there, which would hide the
/// noise elsewhere. If there are such stretches, this is a low estimate of the sd outside them,
/// else 0.
double sd_beside_flat_stretches(const Series& series);

/// The bins of `width` places in which that seems to have happened, each with the mean square of
/// its bends. `unsteady` counts the places of each bin at which the fit follows single readings.
std::vector<std::pair<std::size_t, double>> agitated_bins(const Series& series, Values unsteady,
                                                          std::size_t width);

}  // namespace locbayes::recognise
