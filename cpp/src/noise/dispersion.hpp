// Tests and estimates by how much counts and successes scatter more than their plain law allows.
#pragma once

#include <vector>

#include "noise/law.hpp"

namespace locbayes {

/// A count of mean μ has the variance φ μ + c μ². The successes in n trials have the variance
/// n f (1 - f) (φ + c (n - 1)). So φ is the quasi-likelihood's, and c the negative binomial's or
/// the beta-binomial's.
struct Dispersion {
  double factor = 1;  // φ
  double shared = 0;  // c, which more exposure or more trials do not average away

  /// Here and below, `plain` is the variance under the Poisson or binomial law.
  Variance applied_to(const Variance& plain) const;
};

/// How far a reading's squared distance from an estimate of f exceeds the plain law's variance.
struct Excess {
  double value;   // with the mean (φ - 1) plain + c shared
  double plain;   // the plain law's variance
  double shared;  // the variance that c = 1 adds
  double
      fullness;  // near 0 where events are rare: the value then has a long tail, and shows little
};
using Excesses = std::vector<Excess>;

/// Of a few thousand rows, from the line through their two neighbours.
Excesses excesses_from_neighbours(const Sample& sample, const Variance& plain);
/// From a fit that has spent this share of the batch's degrees of freedom.
Excesses excesses_from_pilot(const Batch& batch, double spent, const Variance& plain);

/// Whether a score test rejects the plain law.
bool is_overdispersed(const Excesses& rows);

/// The method of moments, with φ ≥ 1 and c ≥ 0. Unless `fits_factor`, φ is 1.
Dispersion fit_dispersion(const Excesses& rows, const Variance& plain, bool fits_factor);

}  // namespace locbayes
