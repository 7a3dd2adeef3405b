#pragma once

#include <algorithm>
#include <cstddef>

#include "locbayes/span.hpp"

namespace locbayes {

/// The value with the share `share` of the others below it. It reorders `values`.
inline double select_quantile(Span<double> values, double share) {
  double* place =
      &values[std::min(static_cast<std::size_t>(share * values.size()), values.size() - 1)];
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// With an even number of values, halfway between the middle two. It reorders `values`.
inline double select_median(Span<double> values) {
  const double upper = select_quantile(values, 0.5);
  if (values.size() % 2 == 1) return upper;
  return *std::max_element(values.begin(), values.begin() + values.size() / 2) / 2 + upper / 2;
}

}  // namespace locbayes
