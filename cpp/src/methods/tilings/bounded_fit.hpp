// The posterior of one tile at one degree, under noise with a sharp edge.
#pragma once

#include "methods/tilings/basis.hpp"
#include "methods/tilings/propagation.hpp"
#include "methods/tilings/sites.hpp"
#include "support/buffer.hpp"

namespace locbayes::tilings {

/// The polynomial is the least-squares fit plus scale · Σ θₖ φₖ.
struct BoundedFit {
  Span<const Site> sites;
  Basis basis;
  int terms;
  double weight;  // of the tile's points
  double rate;    // the sum of their rates; see `Limits`

  /// With θ in units of 1 / rate, and less a sum over the points that all tilings share.
  double log_evidence = 0;
  /// The share by which the scale could shrink before no polynomial is left within the limits.
  double slack = 0;
  double mean[kTerms] = {};
  double covariance[kPairs] = {};

  /// How many readings of equal weight would tell as much of the scale.
  double readings() const { return rate * rate / weight; }

  /// The mean and variance of the polynomial, up to the end of a whole vector.
  void evaluate(double scale, Values x, double* f, double* variance) const;
};

/// Fills in the posteriors of many tiles at once.
class BoundedSolver {
 public:
  BoundedSolver(double scale, double slope) : scale_(scale), slope_(slope) {}

  void solve(std::vector<BoundedFit*> fits);

 private:
  void solve_batch(Span<BoundedFit*> batch);

  double scale_;
  double slope_;
  Buffer<Walls> walls_;
};

}  // namespace locbayes::tilings
