#pragma once

#include "support/simd.hpp"

namespace locbayes {

struct Range {
  double low = -kInfinity;
  double high = kInfinity;
};

}  // namespace locbayes
