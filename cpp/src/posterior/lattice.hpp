#pragma once

namespace locbayes {

/// The most dimensions that a lattice has.
constexpr int kMostIntegrated = 15;

/// Fixed quadrature nodes with heavy tails, for densities of about mean 0 and sd 1.
struct Lattice {
  enum class Grade { kPilot, kStandard, kFine, kFinest };
  /// Beyond one node, `count` is a multiple of this.
  static constexpr int kBlock = 32;

  int count = 0;
  /// `count` values for each coordinate in turn, and then the volume that each node stands for.
  /// The first value is the lowest of all.
  const double* nodes = nullptr;

  static Lattice of(int dimensions, Grade grade);
  /// One whose last coordinate is uniform on (0, 1), with no part in the volume. The others have a
  /// round law, and after the volume comes the factor by which its tails stretch each node. Only
  /// these have the finest grade.
  static Lattice fibred(int dimensions, Grade grade, bool heavy_tailed);
};

}  // namespace locbayes
