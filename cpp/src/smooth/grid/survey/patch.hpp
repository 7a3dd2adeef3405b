// A small patch of a grid, split into a plane and what is left. Most noise is white and texture is
// not, so a patch whose remainder has a flat spectrum shows the noise alone.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "locbayes/denoise.hpp"
#include "smooth/grid/spectrum.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {

/// Patches come in windows of up to so many down and across. In a volume they are two slices thick.
constexpr Offset kWindowPatches = 4;
/// The median of a squared standard normal.
constexpr double kMedianSquare = 0.455;

struct SurveyPatch {
  std::size_t window = 0;
  /// In a full window, row by row and then slice by slice.
  Offset place = 0;
  Offset rows = 0;
  Offset columns = 0;
  /// Its first cell in the grid.
  std::array<Offset, kMaxGridAxes> start{};
  /// The readings, and the same in the units of the survey.
  PatchValues given{};
  PatchValues y{};
  /// The square root of each cell's weight: 0 if it was not observed.
  PatchValues root{};

  // What `analyse` finds
  /// At weight 1, outliers included.
  PatchValues residual{};
  std::array<bool, kPatchSide * kPatchSide> outlier{};
  /// Of the cells that are observed and not outliers.
  int count = 0;
  /// The share of a full and evenly weighted patch that they are worth.
  double fill = 0;
  /// Whether the outliers hang together, and so are the far side of an edge.
  bool has_edge = false;
  double level = 0;
  /// The cosine transform of the residuals that are not outliers.
  PatchValues coefficients{};
  /// The variance of the residuals at middle frequencies, at high ones, and at both.
  double middle = 0;
  double high = 0;
  double both = 0;
  /// The same at the few highest frequencies, and at the very highest.
  double corner = 0;
  double finest = 0;
  /// The correlation of each residual with the next one across, down and along both diagonals.
  std::array<double, 4> likeness{};
  /// Whether that is too much for chance. A slanted grain can fill both bands evenly.
  bool has_grain = false;

  Offset cells() const { return rows * columns; }
  /// Whether the observed readings differ.
  bool varies() const;
  bool is_usable() const { return count >= std::min<Offset>(cells(), 8); }
  bool is_constant() const { return high <= 1e-26 * (1 + level * level); }
  bool is_whole() const { return count == kPatchSide * kPatchSide && !is_constant(); }
  /// How many cells next to cell i are outliers on its side of the plane.
  int outliers_beside(Offset i) const;
  /// About 1 for white noise, and more for texture.
  double colour() const {
    return has_edge ? kInfinity : std::max(middle / high, has_grain ? 2.0 : 0.0);
  }

  /// Residuals beyond `cut` robust standard deviations are outliers. Readings are rounded to
  /// `step`.
  void analyse(double cut, double step);
};

using SurveyPatches = std::vector<const SurveyPatch*>;

}  // namespace locbayes::grid
