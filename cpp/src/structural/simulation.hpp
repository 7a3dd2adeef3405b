// Draws from the posterior of a structural model.
#pragma once

#include <cstdint>

#include "structural/model.hpp"

namespace locbayes::structural {

/// `count` draws of the terms less their mean, one after the other. `x` rises.
std::vector<double> simulate_errors(const Model& model, Observations rows, Values x,
                                    const Terms& terms, std::size_t count, std::uint64_t seed,
                                    int threads);

}  // namespace locbayes::structural
