// How far the blend of the textured estimate and the facets may be from f.
#pragma once

#include "smooth/grid/stages/plan.hpp"
#include "smooth/grid/stages/readings.hpp"

namespace locbayes::grid {

/// What the stages leave, in units where a reading of weight 1 has the variance 1.
struct Blend {
  const BlockReadings& readings;
  /// Among the observed cells nearby. It is 0 in a hole.
  const Field& usual_weight;
  const Field& boxes_variance;
  const Filtered& textured;
  const Field& facets;
  const Field& share_of_facets;
  /// For counts, 1 over their variance at weight 1. Else it is empty.
  const Field& scarcity;
};

/// kUnknown in a hole.
Field variance_of(const Blend& blend, const StagePlan& plan, Workspace& workspace);

/// Adds to the variance where the fit has cut the tip off a faint point, as far as the estimate
/// is `textured` there.
void add_for_misfit(const BlockReadings& readings, const Field& textured, BoxAverage& fit,
                    Workspace& workspace);

}  // namespace locbayes::grid
