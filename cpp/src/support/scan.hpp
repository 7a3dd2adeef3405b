// Passes over long columns that would otherwise cost as much as a fit.
#pragma once

#include <cstddef>

#include "locbayes/span.hpp"
#include "support/range.hpp"

namespace locbayes {

Range range_of(Values values);

/// The first index from `first` on at which |value| exceeds `limit`, or else the number of values.
std::size_t next_beyond(Values values, std::size_t first, double limit);
std::size_t next_beyond(Span<const float> values, std::size_t first, float limit);

}  // namespace locbayes
