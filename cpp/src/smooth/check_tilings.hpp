#pragma once

#include <cmath>

#include "locbayes/methods.hpp"
#include "support/require.hpp"

namespace locbayes {

inline void check_tilings(const Tilings& method, bool is_curve) {
  require(method.max_degree >= 0 && method.max_degree <= kMaxDegree,
          "max_degree must be between 0 and ", kMaxDegree, ", got ", method.max_degree);
  if (!method.min_width) return;
  require(*method.min_width > 0 && std::isfinite(*method.min_width),
          "min_width must be positive and finite, got ", *method.min_width);
  require(is_curve, "min_width is for curves only: leave it out for scattered points, pictures ",
          "and volumes");
}

}  // namespace locbayes
