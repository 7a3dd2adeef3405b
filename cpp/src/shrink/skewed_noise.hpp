// The law of a mean's error is symmetric. Where the noise is skewed and the groups are small, a
// flexible prior takes that skew for the levels', and long tails move the centre toward the mode.
// A normal prior with normal errors is linear in the means, and so is proof against both.
#pragma once

#include "locbayes/shrink.hpp"
#include "shrink/group_means.hpp"

namespace locbayes::shrinkage {

/// Within groups, pooled over all of them.
double noise_sd(const GroupMeans& groups);

/// The skewness of the noise within groups, or 0 if chance can explain it.
double noise_skewness(const GroupMeans& groups);

/// What the rows say of `normal`, a normal prior that was fitted to the groups' means.
struct ShapeEvidence {
  /// The noise is enough to give the means a skew that a fit would notice.
  bool noise_skews_means = false;
  /// The levels themselves are skewed, long-tailed or clustered.
  bool levels_not_normal = false;
};
ShapeEvidence shape_evidence(const GroupMeans& groups, double skewness, const Prior& normal);

}  // namespace locbayes::shrinkage
