#pragma once

#include <array>
#include <vector>

#include "noise/law.hpp"

namespace locbayes {

/// Averages the derivatives of a function over a standard normal law, from its values at nodes
/// within ±3. The first node is 0.
struct SmoothingRule {
  std::vector<double> nodes;
  /// Each node's part in the first four derivatives.
  std::vector<std::array<double, 4>> weights;
};

/// Five nodes serve a smooth log-likelihood, and one with a kink gets more.
SmoothingRule smoothing_rule(const Law& law, Values y);

}  // namespace locbayes
