#pragma once

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes {

/// The standard normal quantile. It keeps the last, since a band asks every window for the same
/// two.
class BandQuantile {
 public:
  double operator()(double probability) {
    const double tail = std::min(probability, 1 - probability);
    if (tail == 0.5) return 0;
    if (std::abs(tail - tail_) > 1e-15) lower_ = normal::quantile(tail_ = tail);
    return probability < 0.5 ? lower_ : -lower_;
  }

 private:
  double tail_ = 0.5;
  double lower_ = 0;
};

}  // namespace locbayes
