#pragma once

#include <algorithm>

#include "data/levels.hpp"
#include "local/posterior/general/row_likelihoods.hpp"
#include "local/posterior/posterior.hpp"
#include "local/posterior/power_tails.hpp"

namespace locbayes {

/// What every window of a sample shares.
struct Problem {
  LocalModel model;
  Cells cells;
  MonomialBasis monomials;
  SeriesBasis basis;
  RowLikelihoods likelihood;
  /// Empty unless summed tables can serve.
  Levels levels;

  int size() const { return model.size; }

  /// Whether a window of so many rows has no variance without a bound.
  bool needs_bound(Index count) const {
    return likelihood.falls_as() > 0 && lacks_variance(likelihood.falls_as(), size(), count);
  }

  /// The nearest value that θ_p may take.
  double allowed(int p, double value) const {
    const Range range = p == 0 ? likelihood.law().range() : Range{};
    return std::clamp(std::clamp(value, range.low, range.high), -model.bound, model.bound);
  }
};

}  // namespace locbayes
