// The fitted constants of the smoother for tables.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::table::tuning {

// The additive model

/// A symmetric column's scale turns logarithmic at this many times the span of its outer deciles.
LOCBAYES_FITTED(kKnee, 1.2);
/// The prior variance of a line on that scale, over that of a straight one.
LOCBAYES_FITTED(kWarpedLine, 0.3);
/// The variance of the k-th cosine falls as (k + kFirstFrequency) to minus this power.
LOCBAYES_FITTED(kSmoothness, 4);
/// The larger, the more alike the variances of the first cosines are.
LOCBAYES_FITTED(kFirstFrequency, 0.5);
/// A slope's variance leans to that of the others, as much as on so many degrees of freedom.
LOCBAYES_FITTED(kSlopeFreedom, 0.7);
/// Any other variance leans as much to the least that the rows could show.
LOCBAYES_FITTED(kTermFreedom, 0.5);

// Boosting

/// The share of each tree that is taken.
LOCBAYES_FITTED(kLearningRate, 0.15);
/// A leaf is shrunk as if it had so many more rows, with the residual 0.
LOCBAYES_FITTED(kLeafRows, 5);
/// A tree is as deep as leaves of so many rows allow.
LOCBAYES_FITTED(kRowsPerLeaf, 25);
/// More trees must lower the held-out error by this share.
LOCBAYES_FITTED(kLeastGain, 0.001);
/// The share of the columns among which a split is sought.
LOCBAYES_FITTED(kColumnShare, 0.5);

}  // namespace locbayes::table::tuning
