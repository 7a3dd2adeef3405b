// The change of scale u(f) = ∫ df / √V(f), on which the noise has the same sd everywhere.
#pragma once

#include <cstddef>
#include <vector>

#include "smooth/grid/stages/boxes.hpp"

namespace locbayes::grid {

/// Linear between knots, so that one table serves every V and inverts exactly.
class Stabiliser {
 public:
  explicit Stabiliser(const VarianceCurve& variance);

  /// Replaces each f by u(f), and writes u'(f).
  void forward(float* values, float* slopes, std::size_t count) const;
  /// Replaces each u by f(u), and writes f'(u).
  void backward(float* values, float* slopes, std::size_t count) const;

 private:
  std::vector<double> f_, u_;
};

}  // namespace locbayes::grid
