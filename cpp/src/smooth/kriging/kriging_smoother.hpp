// Ordinary kriging from near neighbours, for rough surfaces, exact values and repeated stations.
#pragma once

#include "smooth/kriging/nearest.hpp"
#include "smooth/smoother.hpp"

namespace locbayes::kriging {

/// The sample has at most `kMostAxes` columns.
std::unique_ptr<Smoother> make_kriging_smoother(const Sample& sample, const Tilings& method,
                                                int threads);

}  // namespace locbayes::kriging
