// The fitted constants of "auto", and its corrections. Penalties are in log-likelihood.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::automatic::tuning {

// The first guess

/// A window is noisier than the rest if its variance is this many times theirs. Off at 1e9.
LOCBAYES_FITTED(kLeastWindowFactor, 8);
/// A reading stands alone if it is this many sds from its neighbours.
LOCBAYES_FITTED(kLeastSpikeHeight, 4);
/// Far readings are peaks if they are this correlated with their neighbours. Off at 1e9.
LOCBAYES_FITTED(kPeakCorrelation, 0.2);
/// A curve that passed for correlated noise is never seen again, so doubt this power. Off at 0.
LOCBAYES_FITTED(kFirstDoubt, 0.5);

// Which residuals are noise

/// The share of a fit's variance that it owes to a reading's own noise, where that is small.
LOCBAYES_FITTED(kOwnShare, 0.75);
/// A narrow dip in the fit is doubted if the variance there is this many times less. Off at 1e9.
LOCBAYES_FITTED(kNotchDepth, 3);
/// For the local variance, residuals are clipped at this many sds. Off at 1e9.
LOCBAYES_FITTED(kClip, 3.5);

// The variance as a function of the level

/// For a variance that follows the level.
LOCBAYES_FITTED(kLevelPenalty, 4);
/// For each doubling of its rate, lest a few quiet rows take all the weight. Off at 0.
LOCBAYES_FITTED(kRatePenalty, 0.15);
/// Readings that come near a bound are expected to have a variance that vanishes there. Off at 0.
LOCBAYES_FITTED(kBoundGain, 2);
/// The tiles' penalties are a little high for amounts, whose variance is scaled by this. Off at 1.
LOCBAYES_FITTED(kVarianceForAmounts, 0.9);

// The slow factor

/// For having one.
LOCBAYES_FITTED(kSlowPenalty, 2.5);
/// For each of its degrees of freedom.
LOCBAYES_FITTED(kSlowFreedomPenalty, 1.5);
/// On the variance of a bin, whose logarithm has a long tail. Off at 1.
LOCBAYES_FITTED(kSlowCaution, 1.5);

// Tails

/// For a tail longer than the Gaussian's.
LOCBAYES_FITTED(kLengthPenalty, 2);
/// The least length for amounts, lest a large one be set aside and its total lost. Off at 0.
LOCBAYES_FITTED(kLeastLengthForAmounts, 0.3);
/// For having outliers.
LOCBAYES_FITTED(kOutlierPenalty, 1.5);
/// Added for each unit of length, since the end of a long tail is unsure. Off at 0.
LOCBAYES_FITTED(kOutlierPenaltyPerLength, 5);
/// A far reading is brought no nearer than this normal score. Off at 1e9.
LOCBAYES_FITTED(kLeastScore, 2);
/// The weight that far readings gain is allowed for, up to this factor. Off at 1.
LOCBAYES_FITTED(kMostOverweight, 2);

// Dependence

/// The prior odds of an autoregression. Off at 0.
LOCBAYES_FITTED(kAutoregressionOdds, 0.2);
/// For detail of the curve that shows at one octave alone.
LOCBAYES_FITTED(kDetailPenalty, 3.5);
/// For a cycle. Off at 1e9.
LOCBAYES_FITTED(kCyclePenalty, 2.5);
/// Past its peak, a cycle's variance falls by this from one octave to the next.
LOCBAYES_FITTED(kCycleDecay, 3);
/// The prior probability that the curve is a random walk. Off at 0.
LOCBAYES_FITTED(kWalkPrior, 0.05);
/// The relative variance of a walk's octaves about their expected values.
LOCBAYES_FITTED(kWalkDispersion, 0.15);

}  // namespace locbayes::automatic::tuning
