// Readings so coarse that neighbours are often equal: rounded values, rare counts, many zeros.
#pragma once

#include <vector>

#include "data/series.hpp"

namespace locbayes::recognise {

struct Coarseness {
  /// The share of neighbours that differ. Where it is 1, the rest is not looked for.
  double changing = 1;
  /// Whether readings leave their level and come straight back, as noise does and steps do not.
  bool flickers = false;
  /// The step of the lattice on which the readings lie, if its rounding is the noise or part of it.
  double step = 0;
  bool may_be_rounded = false;

  /// The sd of the noise before rounding, in steps. It makes 1.13 times that share of neighbours
  /// differ.
  double dither() const { return changing / 1.13; }
};

Coarseness find_coarseness(const Series& series);

/// Where noise does not dither the rounding, its errors are alike along a plateau, which tells no
/// more than a few independent readings would. Returns the factor on the variance at each place,
/// given a first fit `f`, or nothing if f does not pass from level to level.
std::vector<double> plateau_inflation(const Coarseness& coarse, const Series& series, Values f);

/// A reading and its precision, for a Gaussian fit.
struct StandIn {
  double reading;
  double precision;
};

/// A step of Fisher scoring for a rounded reading, from a fit `f` of the given variance. The
/// reading tells most where f is near a border between two levels. `plateau` is from
/// `plateau_inflation`.
StandIn undo_rounding(const Coarseness& coarse, double y, double f, double variance,
                      double plateau);

}  // namespace locbayes::recognise
