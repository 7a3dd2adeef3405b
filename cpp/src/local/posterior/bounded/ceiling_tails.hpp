#pragma once

#include <algorithm>
#include <array>

#include "local/posterior/posterior.hpp"

namespace locbayes {

/// The κ of the density r^(-κ-1) along a ray of polynomials: N/m - D.
inline double ceiling_kappa(const LocalModel& model, const Neighbourhood& window) {
  return window.count() / model.m - model.size;
}

/// Whether a window's posterior under multiplicative noise has no variance without a bound.
///
/// All D coefficients can grow together, so it takes N > m (D + 2) points. A polynomial can also
/// grow while it stays put at D - 1 sites, so more than 3m points must lie at the others. Without
/// ties, the first condition implies the second.
inline bool ceiling_needs_bound(const Sample& sample, const LocalModel& model,
                                const Neighbourhood& window) {
  const double too_few = model.m * (model.size + 2);
  if (window.count() <= too_few) return true;
  if (sample.distinct(window.first, window.last) > too_few) return false;
  std::array<Index, kMaxCoefficients> heaviest{};
  Index elsewhere = 0;
  for (Index row = window.first; row < window.last; row = sample.end_of_tie(row)) {
    Index rows = sample.end_of_tie(row) - row;
    for (int k = 0; k + 1 < model.size; ++k) {
      if (rows > heaviest[k]) std::swap(rows, heaviest[k]);
    }
    elsewhere += rows;
  }
  return elsewhere <= 3 * model.m;
}

}  // namespace locbayes
