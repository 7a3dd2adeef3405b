#pragma once

#include <algorithm>

#include "data/levels.hpp"
#include "local/posterior/general/sites.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// What every window of a sample shares.
struct Problem {
  LocalModel model;
  Cells cells;
  Monomials monomials;
  SeriesBasis basis;
  Sites sites;
  /// Empty unless summed tables can serve.
  Levels levels;

  int size() const { return model.size; }

  /// Where a reading's likelihood falls only as f^-k, a window of N points has a variance if all D
  /// coefficients cannot grow together, kN > D + 2, and if they cannot while f stays put at D - 1
  /// points, k (N - D + 1) > 3.
  bool lacks_variance(Index count) const {
    const double power = sites.falls_as();
    return sites.proportional() &&
           (power * count <= size() + 2 || power * (count - size() + 1) <= 3);
  }

  /// The nearest value that θ_p may take.
  double allowed(int p, double value) const {
    const Range range = p == 0 ? sites.law().range() : Range{};
    return std::clamp(std::clamp(value, range.low, range.high), -model.bound, model.bound);
  }
};

}  // namespace locbayes
