#pragma once

#include <functional>

#include "noise/law.hpp"

namespace locbayes {

/// Writes the pilot's mean and standard deviation at the rows from `first` on.
using PilotReader = std::function<void(std::size_t first, const PilotStorage& out)>;

/// Writes the law's working response and its precision for every row. The likelihoods that
/// `storage` holds are kept to the power `kept`, and the new ones make up the rest.
void take_working_responses(const Law& law, const WeightedRows& rows, Link link,
                            const PilotReader& read_pilot, double kept, ResponseStorage& storage,
                            int threads);

}  // namespace locbayes
