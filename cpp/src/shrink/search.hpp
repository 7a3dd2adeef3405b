// Maxima, integrals and roots of functions of one variable.
#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace locbayes::shrinkage {

using Function = std::function<double(double)>;

struct Range {
  double low, high;
};

struct Peak {
  double place, height;
};

/// The local maximum uphill of `start`, to within about `tolerance` in height.
Peak maximise(const Function& f, double start, double step, Range range, double tolerance);

struct Node {
  double place, weight;
};

/// Evenly spaced points over the part of `range` that holds a law with one mode, near `mode`, with
/// their probabilities. `step` is at most about the law's sd.
std::vector<Node> discretise(const Function& log_density, double mode, double step, Range range);

double median(const std::vector<Node>& nodes);

/// The t in `range` at which a rising function is 0. `f` returns its value and slope. Newton's
/// steps, kept inside a shrinking bracket, stop at a value within `tolerance` of 0.
double find_root(const std::function<std::pair<double, double>(double)>& f, double start,
                 Range range, double tolerance);

}  // namespace locbayes::shrinkage
