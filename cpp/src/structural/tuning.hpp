// The fitted constants of the structural model. Penalties are in log-likelihood.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::structural::tuning {

// Log-normal priors. A variance is a share of that of the innovations, a rate is for one step, and
// a power is of one over the number of steps.

/// The usual share of white noise.
LOCBAYES_FITTED(kWhiteShare, 0.3);
/// The usual share of autoregressive noise.
LOCBAYES_FITTED(kSharedShare, 0.1);
/// The sd of the logarithm of either.
LOCBAYES_FITTED(kNoiseSpread, 2.5);
/// The usual rate at which the autoregression forgets.
LOCBAYES_FITTED(kSharedRate, 0.5);
/// The sd of its logarithm.
LOCBAYES_FITTED(kSharedRateSpread, 1);
/// The span holds at least this many times the autoregression's memory. Off at 0.
LOCBAYES_FITTED(kFewestMemories, 30);
/// The power for the level's random walk.
LOCBAYES_FITTED(kWalkPower, 0.7);
/// The power for the slope's.
LOCBAYES_FITTED(kSlopePower, 2);
/// The power for the rate at which the slope is damped.
LOCBAYES_FITTED(kDampingPower, 0.5);
/// The power for the drift of every harmonic.
LOCBAYES_FITTED(kDriftPower, 1.2);
/// The power for the rate at which a harmonic is renewed.
LOCBAYES_FITTED(kRenewalPower, 1.6);
/// The sd of a power.
LOCBAYES_FITTED(kPowerSpread, 0.5);
/// The sd of the long-run slope, in sds of the readings over their span.
LOCBAYES_FITTED(kLongRunSlope, 3);

// Cycles

/// A harmonic's prior variance is halved if its power is this many times its error's. Off at 0.
LOCBAYES_FITTED(kHarmonicShrinkage, 1.5);
/// The drift of a harmonic falls with this power of its order. Off at 0.
LOCBAYES_FITTED(kDriftFall, 0.5);
/// For a cycle, besides the part that grows with the rows.
LOCBAYES_FITTED(kPeriodPenalty, 3);
/// For a length that is neither usual nor whole.
LOCBAYES_FITTED(kOddLengthPenalty, 4);
/// For a length that is all but a usual one.
LOCBAYES_FITTED(kUnusualLengthPenalty, 8);

// Outliers and jumps

/// A squared score must pass twice the logarithm of the rows by this, for an outlier.
LOCBAYES_FITTED(kOutlierMargin, 4);
/// The same for a jump.
LOCBAYES_FITTED(kJumpMargin, 4);

// The choice between this model and Tilings

/// For a random walk in the level.
LOCBAYES_FITTED(kWalkPenalty, 2);
/// It counts as a walk unless the span holds this many times its memory.
LOCBAYES_FITTED(kFewestMemoriesOfNoise, 90);
/// Tilings serves a series if, besides three, more than this share of its rows are outliers or
/// jumps.
LOCBAYES_FITTED(kMostInterventions, 0.005);
/// Tilings serves a rough series if it predicts better by this many standard errors.
LOCBAYES_FITTED(kTilingsLead, 1.5);

}  // namespace locbayes::structural::tuning
