// Local planes through the cells that lie on the same facet of f. The window so takes the shape of
// the region, up to an edge or a ridge of any direction.
#pragma once

#include <vector>

#include "smooth/grid/stages/tile.hpp"

namespace locbayes::grid {

struct Facets {
  Field value;
  /// None, or in two or three dimensions one for each axis. Empty fields are guessed.
  std::vector<Field> slopes;
  /// Each cell's say in its neighbours' planes.
  Field weight;
};

/// Cell j counts for cell i by its weight times
///   2^-((e² + `slope_penalty` |slope_j - slope_i|²) / (tolerance_i + tolerance_j)),
/// where e is by how much the rise from i to j differs from what their slopes say.
struct FacetPass {
  /// The window holds the cells within so many steps of `spacing` cells.
  double radius = 1;
  Offset spacing = 1;
  /// For the caller to scale by the noise's variance.
  float tolerance = 0;
  float slope_penalty = 0;
  /// Shrinks the slopes: it adds to the variance of the window's own steps.
  float ridge = 0;
  /// A cell's next weight is the share of its window that counted, to this power. Cells deep
  /// inside a facet so draw those on its blurred rim to them.
  float power = 1;
};

Facets smooth_facets(const Facets& facets, const Field& tolerance, const FacetPass& pass,
                     Workspace& workspace);

}  // namespace locbayes::grid
