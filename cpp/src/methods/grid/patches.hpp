// Small patches from all over a grid, each split into a plane and what is left. Noise is white and
// texture is not, so the patches whose remainder has a flat spectrum show the noise alone.
#pragma once

#include <array>
#include <vector>

#include "methods/grid/source.hpp"

namespace locbayes::grid {

constexpr Offset kPatchSide = 8;
using PatchValues = std::array<double, kPatchSide * kPatchSide>;

struct Patch {
  /// Patches come in windows of up to 4 × 4.
  std::size_t window = 0;
  Offset rows = 0;
  Offset columns = 0;
  /// The readings, and the same in the units of the survey.
  PatchValues given{};
  PatchValues y{};
  /// The square root of each cell's weight: 0 if it was not observed.
  PatchValues root{};

  // What `analyse` finds
  /// At weight 1, strays included.
  PatchValues residual{};
  std::array<bool, kPatchSide * kPatchSide> stray{};
  /// Of the cells that are observed and no strays.
  int count = 0;
  /// The share of a full and evenly weighted patch that they are worth.
  double fill = 0;
  double level = 0;
  /// The variance of the residuals at middle frequencies, at high ones, and at both.
  double middle = 0;
  double high = 0;
  double both = 0;

  Offset cells() const { return rows * columns; }
  bool is_usable() const { return count >= std::min<Offset>(cells(), 8); }
  bool is_constant() const { return high <= 1e-26 * (1 + level * level); }
  /// Whether cell i is a stray with none beside it.
  bool is_lone_stray(Offset i) const;
  double colour() const { return middle / high; }

  /// Residuals beyond `cut` robust standard deviations are strays. Readings are rounded to `step`.
  void analyse(double cut, double step);
};

/// For each axis, the indices of the cells that `read_patches` looks at first.
std::vector<Shape> surveyed_indices(const Shape& shape);

/// Those with an observed cell. If the usual places are all blank, it looks everywhere.
std::vector<Patch> read_patches(const Source& source);

}  // namespace locbayes::grid
