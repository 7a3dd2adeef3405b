#pragma once

#include <array>
#include <cmath>

#include "support/quantile.hpp"

namespace locbayes {

/// The upper quartile of some |y|, which an enormous outlier leaves alone.
inline double usual_size(Values y) {
  std::array<double, 64> sizes{};
  for (std::size_t k = 0; k < sizes.size(); ++k)
    sizes[k] = std::abs(y[y.size() * k / sizes.size()]);
  return select_quantile(sizes, 0.75);
}

}  // namespace locbayes
