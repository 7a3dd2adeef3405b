// Maxima and integrals of functions of one variable.
#pragma once

#include <functional>
#include <vector>

#include "support/range.hpp"

namespace locbayes::shrinkage {

using Function = std::function<double(double)>;

struct Peak {
  double place, height;
};

/// The local maximum uphill of `start`, to within about `tolerance` in height.
Peak maximise(const Function& f, double start, double step, Range range, double tolerance);

struct WeightedPlace {
  double place, weight;
};

/// Evenly spaced points over the part of `range` that holds a law with one mode, near `mode`, with
/// their probabilities. `step` is at most about the law's sd.
std::vector<WeightedPlace> discretise(const Function& log_density, double mode, double step,
                                      Range range);

double median(const std::vector<WeightedPlace>& nodes);

}  // namespace locbayes::shrinkage
