// The prior variance of each wave of the backdrop.
#pragma once

#include <vector>

#include "methods/scattered/waves.hpp"

namespace locbayes::scattered {

/// The waves that vary along one set of axes. Those with the frequencies k have the variance
/// exp(level - power ln |k| - Σ decayⱼ kⱼ^1.5).
struct Effect {
  /// `axes` rise.
  Effect(std::vector<int> axes, double variance);

  std::vector<int> axes;
  std::array<double, 2 + kMostFactors> shape;  // level, power and decays
};

/// The constant, and then the waves of each effect in turn.
struct Basis {
  Waves waves;
  std::vector<double> variance;
  /// Effect e has the waves from starts[e] up to starts[e + 1].
  std::vector<int> starts;
};

/// What limits a basis.
struct Room {
  int waves;
  /// The highest frequency along each axis.
  std::vector<int> top;
  /// Waves of less variance would make no difference.
  double least_variance;
};

/// The waves of most variance. Effects that are left with none are removed.
Basis choose_basis(std::vector<Effect>& effects, const Room& room, double constant_variance);

/// What a fit shows of one wave. H is the hat matrix of the coefficients, in units of their prior
/// sd.
struct Usage {
  double share;   // Hₖₖ, the degrees of freedom that it took
  double square;  // (H²)ₖₖ
  double energy;  // its squared coefficient over its variance
};

/// A step toward the shapes of greatest marginal likelihood. Updates the basis's variances.
void refit_spectrum(std::vector<Effect>& effects, Basis& basis, const std::vector<Usage>& usage);

/// Effects that are not among `effects`, and that clearly show in the weighted residuals.
std::vector<Effect> find_effects(const std::vector<Effect>& effects, const Cloud& cloud,
                                 const double* weight, const double* residual);

}  // namespace locbayes::scattered
