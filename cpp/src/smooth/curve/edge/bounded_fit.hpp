// The posterior of one tile, under noise with a sharp edge.
#pragma once

#include <vector>

#include "smooth/curve/edge/basis.hpp"
#include "smooth/curve/edge/propagation.hpp"
#include "smooth/curve/edge/sites.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// A normal law for θ, in the polynomial: least-squares fit + scale · Σ θₖ φₖ.
struct CoefficientPosterior {
  double mean[kTerms];
  double covariance[kPairs];

  /// The mean and variance of the polynomial, up to the end of a whole vector.
  void evaluate(const TileBasis& basis, double scale, Values x, double* f, double* variance) const;
};

struct BoundedTile {
  TileBasis basis;
  double weight;  // of its points
  double rate;    // the sum of their rates; see `EdgeLimits`

  /// How many readings of equal weight would tell as much of the scale.
  double readings() const { return rate * rate / weight; }
};

/// A tile at one degree.
struct BoundedFit {
  const BoundedTile* tile;
  Span<const ActiveSite> picks;
  int terms;

  /// With θ in units of 1 / rate, and less a sum over the points that all tilings share.
  double log_evidence;
  /// The share by which the scale could shrink before no polynomial is left within the limits.
  double slack;
  /// From the least-squares fit of this degree. Only its own terms are set.
  CoefficientPosterior shift;
};

/// Fills in the posteriors of many tiles at once.
class BoundedSolver {
 public:
  BoundedSolver(double scale, double slope) : scale_(scale), slope_(slope) {}

  void solve(Span<BoundedFit* const> fits);

 private:
  void solve_batch(Span<BoundedFit* const> batch);

  double scale_;
  double slope_;
  Buffer<Constraints> constraints_;
};

}  // namespace locbayes::curve
