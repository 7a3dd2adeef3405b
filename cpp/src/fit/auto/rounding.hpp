// Readings that are rounded more coarsely than their noise climb a staircase. They tell f where
// they pass from one level to the next.
#pragma once

#include <memory>
#include <vector>

#include "data/series.hpp"
#include "fit/auto/atoms.hpp"
#include "fit/auto/equal_runs.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::automatic {

/// A staircase is a rounded curve, and not a set of jumps, if it mostly climbs one level at a time.
bool is_staircase(const Sample& sample, const std::vector<EqualRun>& runs, double step);

/// Leaves weight in `rest` only on the borders between levels and on a few other rows. Returns the
/// sd of the noise before rounding, in steps.
double keep_borders(const Series& series, const std::vector<EqualRun>& runs, double step,
                    Sample& rest);

/// Takes a fit to the borders on to the likelihood of all the rows, which says more if they
/// flicker. The `outliers` are rows of the whole sample, and rise.
std::unique_ptr<FittedFunction> fit_dithered(const Atoms& atoms, const FittedFunction& pilot,
                                             const std::vector<std::size_t>& outliers,
                                             const Tilings& method, int threads);

}  // namespace locbayes::automatic
