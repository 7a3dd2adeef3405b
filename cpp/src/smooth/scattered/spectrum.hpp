// The prior variance of each cosine of the process.
#pragma once

#include <vector>

#include "smooth/scattered/cosine_basis.hpp"

namespace locbayes::scattered {

/// A level, a power, and a decay for each axis of an effect.
using SpectrumShape = std::array<double, 2 + kMostFactors>;

/// What a shape multiplies: with the frequencies k, a cosine's ln variance is
/// level - power ln |k| - Σ decayⱼ kⱼ².
SpectrumShape features(const Cosine& cosine);

inline double inner(const SpectrumShape& a, const SpectrumShape& b) {
  double sum = 0;
  for (std::size_t j = 0; j < a.size(); ++j) sum += a[j] * b[j];
  return sum;
}

/// The cosines that vary along one set of axes.
struct CosineEffect {
  /// `axes` rise.
  CosineEffect(std::vector<int> axes, double variance);

  std::vector<int> axes;
  SpectrumShape shape;
};

/// The constant, whose prior is flat, and then the cosines of each effect in turn.
struct Basis {
  Cosines cosines;
  std::vector<double> variance;
  /// Effect e has the cosines from starts[e] up to starts[e + 1].
  std::vector<int> starts;
};

/// What limits a basis.
struct Room {
  int cosines;
  /// The highest frequency along each axis.
  std::vector<int> top;
  /// Cosines of less variance would make no difference.
  double least_variance;
};

/// The cosines of most variance. Effects that are left with none are removed.
Basis choose_basis(std::vector<CosineEffect>& effects, const Room& room);

}  // namespace locbayes::scattered
