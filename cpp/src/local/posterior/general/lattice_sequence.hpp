#pragma once

#include <cstddef>

#include "local/posterior/posterior.hpp"

namespace locbayes {

/// A fixed sequence of quadrature nodes, of which the first 2ᵏ are always a lattice. All but the
/// last coordinate have a round law with heavy tails, for densities of about mean 0 and sd 1.
struct LatticeSequence {
  static constexpr int kMostNodes = 1 << 16;

  /// Each of those coordinates in turn, `stride` apart.
  const float* across;
  std::ptrdiff_t stride;
  /// The last coordinate, which is uniform on (0, 1).
  const float* share;
  /// The volume that a node stands for across, and the factor by which the tails stretch it.
  const float *volume, *stretch;

  /// One of at least `count` nodes, in at most `kMostIntegrated` dimensions.
  static LatticeSequence of(int dimensions, int count, bool power_tails);
};

}  // namespace locbayes
