#pragma once

#include "data/series.hpp"

namespace locbayes {

/// Writes, for the places from `first` on, how far each reading lies from the line through those
/// `lag` places before and after it. Under independent noise this has the noise's variance at
/// weight 1 (Gasser, Sroka and Jennen-Steinmetz). Those neighbours must exist.
void second_differences(const Series& series, std::size_t first, std::size_t lag, Span<double> out);

}  // namespace locbayes
