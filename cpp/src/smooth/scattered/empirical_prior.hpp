// Moves the process's prior toward the one of greatest marginal likelihood.
#pragma once

#include <vector>

#include "smooth/scattered/spectrum.hpp"

namespace locbayes::scattered {

/// What a fit shows of one term. H is the hat matrix of the coefficients, in units of their prior
/// sd.
struct Usage {
  double share;   // Hₖₖ, the degrees of freedom that it took
  double square;  // (H²)ₖₖ
  double energy;  // its squared coefficient over its variance
};

/// Takes a step with the effects' shapes, and updates the basis's variances.
void refit_spectrum(std::vector<CosineEffect>& effects, Basis& basis,
                    const std::vector<Usage>& usage);

/// The slopes, each times the sd of its coordinate, follow one Cauchy law of unknown scale. So
/// slopes of a like size are left nearly as least squares finds them, and if most are idle, those
/// fade away.
class SlopePrior {
 public:
  /// `variance` is that of y.
  SlopePrior(int count, double variance) : variances_(count, variance), scale_square_(variance) {}

  /// Of the part of f that a slope makes.
  double variance(int slope) const { return variances_[slope]; }
  /// Takes a step. `resolution` is the variance of the mean of all the readings.
  void refit(Span<const Usage> usage, double resolution);

 private:
  std::vector<double> variances_;
  double scale_square_;
};

}  // namespace locbayes::scattered
