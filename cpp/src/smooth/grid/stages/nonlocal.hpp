// Empirical Bayes on groups of similar patches, after Lebrun, Buades and Morel's NL-Bayes.
//
// The patches y of a group are taken for draws from one Gaussian, plus noise of the covariance Σ.
// With C the covariance of the guide's patches, each is shrunk toward the group's mean:
//   f = y - Σ (trust C + Σ)⁻¹ (y - ȳ).
// A cell gets the mean of all that the groups say of it.
#pragma once

#include <array>
#include <vector>

#include "smooth/grid/stages/tile.hpp"

namespace locbayes::grid {

/// The most values in a patch, over all its layers, and the most patches in a group.
constexpr Offset kMostPatchValues = 48;
constexpr Offset kMostGroupPatches = 64;

struct NonlocalModel {
  /// The cells of a patch, as steps down and across from its anchor, row by row. A row has no gaps,
  /// and no step is below -3 or above 4.
  std::vector<std::array<Offset, 2>> cells;
  /// Σ over the cells' variance, for each layer. The layers' noises are independent.
  std::vector<std::vector<float>> correlations;
  Offset group_size = 0;
  float trust = 1;
  /// Adds to the squared distance between two patches, for each squared cell between them.
  float distance_penalty = 0;
  /// No two groups are founded within this distance.
  double spacing = 1;
};

/// The `count` cells that lie nearest to the middle of the anchor and the three cells after it.
std::vector<std::array<Offset, 2>> round_patch(Offset count);

struct NonlocalLayer {
  const Field* reading;
  const Field* guide;
};

/// For each layer of a picture, the estimate less the guide, or 0 where no group has a say. No
/// patch holds a cell whose `noise_variance` is kOutside, and none founds a group where `wanted` is
/// 0.
std::vector<Field> nonlocal_changes(const std::vector<NonlocalLayer>& layers,
                                    const Field& noise_variance, const Field& wanted,
                                    const NonlocalModel& model, Workspace& workspace);

}  // namespace locbayes::grid
