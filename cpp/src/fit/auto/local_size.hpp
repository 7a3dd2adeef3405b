// Noise whose size varies along x.
#pragma once

#include <vector>

#include "data/series.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::recognise {

/// A size that varies less than this is taken for steady.
constexpr double kLeastSizeRatio = 1.4;

/// The standard deviation at each place, or nothing unless it clearly varies. The residuals were
/// standardised by `size`, and their noise has the correlation `phi`.
std::vector<double> find_local_size(const Series& series, const Residuals& residuals,
                                    const SizeModel& size, double phi, int threads);

}  // namespace locbayes::recognise
