#pragma once

#include "locbayes/methods.hpp"
#include "support/require.hpp"

namespace locbayes {

inline void check_max_degree(const Tilings& method) {
  require(method.max_degree >= 0 && method.max_degree <= kMaxDegree,
          "max_degree must be between 0 and ", kMaxDegree, ", got ", method.max_degree);
}

}  // namespace locbayes
