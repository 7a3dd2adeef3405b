#pragma once

namespace locbayes {

/// Fixed quadrature nodes with heavy tails, for densities of about mean 0 and sd 1.
struct Lattice {
  enum class Grade { kPilot, kStandard, kFine };
  /// Beyond one node, `count` is a multiple of this.
  static constexpr int kBlock = 32;

  int count = 0;
  /// `count` values for each coordinate in turn, and then the volume that each node stands for.
  /// The first value is the lowest of all.
  const double* nodes = nullptr;

  static Lattice of(int dimensions, Grade grade);
};

}  // namespace locbayes
