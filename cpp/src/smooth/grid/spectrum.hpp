// Noise that is correlated from cell to cell, as after demosaicing, resampling or a reconstruction.
#pragma once

#include <array>
#include <vector>

#include "smooth/grid/shape.hpp"

namespace locbayes::grid {

constexpr Offset kPatchSide = 8;
/// One value for each cell of a patch, or for each of its cosines, row by row.
using PatchValues = std::array<double, kPatchSide * kPatchSide>;

struct Spectrum {
  /// The variance of each cosine of a patch, over that of a cell.
  PatchValues power{};
  /// The axes down and across a patch.
  std::array<std::size_t, 2> plane{};
  /// In a volume, the correlation from one slice to the next.
  double between_slices = 0;

  /// The same for patches with these sides, with the first axis running fastest.
  std::vector<float> on_patch(const MultiIndex& sides) const;
  /// The correlation of two cells, each given by its steps from the middle of a patch: -3 to 4.
  double between(const std::array<Offset, 2>& a, const std::array<Offset, 2>& b) const;
  /// From one cell to the next, along the axis on which it is largest.
  double correlation() const;
};

}  // namespace locbayes::grid
