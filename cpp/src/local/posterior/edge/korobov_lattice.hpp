#pragma once

namespace locbayes {

enum class LatticeGrade { kPilot, kStandard, kFine };

/// Fixed quadrature nodes with heavy tails, for densities of about mean 0 and sd 1.
struct KorobovLattice {
  /// Beyond one node, `count` is a multiple of this.
  static constexpr int kBlock = 32;

  int count = 0;
  /// `count` values for each coordinate in turn, and then the volume that each node stands for.
  const double* nodes = nullptr;

  static KorobovLattice of(int dimensions, LatticeGrade grade);
};

}  // namespace locbayes
