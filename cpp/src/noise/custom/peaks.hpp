#pragma once

#include <vector>

#include "noise/custom/density.hpp"

namespace locbayes::custom {

/// A function that is linear between its knots, and level beyond them.
struct Polyline {
  std::vector<double> x;
  std::vector<double> y;

  double operator()(double at) const;
};

/// Where each reading alone would put f. f need not have the units of y.
struct Peaks {
  /// From y to f, with a knot at a few dozen of the readings
  Polyline likeliest;
  /// Whether f - y is the same at all of them, as under additive noise
  bool additive;
  Range range;
};

/// Refuses a reading that no f can produce. `sd` is the rough size of the noise in y.
Peaks find_peaks(const Density& density, const Sample& sample, double sd);

}  // namespace locbayes::custom
