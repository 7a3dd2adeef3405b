#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/range.hpp"

namespace locbayes {

/// The t in `range` at which a rising function is 0. `f` returns its value and slope. Newton's
/// steps, kept inside a shrinking bracket, stop at a value within `tolerance` of 0.
template <class Function>
double find_root(const Function& f, double start, Range range, double tolerance) {
  double place = std::clamp(start, range.low, range.high);
  double last_step = kInfinity, step_before = kInfinity;
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const auto [value, slope] = f(place);
    (value < 0 ? range.low : range.high) = place;
    double next = place - value / slope;
    const bool inside = next >= range.low && next <= range.high;
    if (std::abs(value) <= tolerance) return inside ? next : place;
    if (!inside || std::abs(next - place) > step_before / 2) next = range.low / 2 + range.high / 2;
    if (next == place) break;
    step_before = std::exchange(last_step, std::abs(next - place));
    place = next;
  }
  return place;
}

}  // namespace locbayes
