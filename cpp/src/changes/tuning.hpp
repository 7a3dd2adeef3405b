// The fitted constants of change detection, which bench/tuning/changes.py makes. Penalties are in
// log-likelihood, and sizes are in sds of the whole series.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::changes::tuning {

// The readings

/// A reading is clipped at this many usual steps from the running median.
LOCBAYES_FITTED(kClipSteps, 2);
/// If readings repeat, the variance is at least this times their share and a spike's height².
LOCBAYES_FITTED(kRepeatVariance, 0.067);

// The partition

/// For each segment.
LOCBAYES_FITTED(kSegmentPenalty, 2.1);
/// For each segment, times ln rows.
LOCBAYES_FITTED(kSegmentPenaltyPerLog, 0.68);
/// For a segment's slope.
LOCBAYES_FITTED(kSlopePenalty, 3.4);
/// For a segment's autocorrelation, times its value.
LOCBAYES_FITTED(kCorrelationPenalty, 3.4);
/// A segment's variance is steadied by this many rows of the series' usual noise.
LOCBAYES_FITTED(kPriorRows, 3.5);
/// Detail below this size, over the root of the number of rows, makes no segment.
LOCBAYES_FITTED(kSegmentResolution, 0.27);

// The test of one cut

/// The most bins in the window around a cut.
LOCBAYES_FITTED(kBins, 55);
/// One side of the window is at most this many times as long as the other.
LOCBAYES_FITTED(kMostImbalance, 16);
/// Detail below this many sds of the window is no evidence of a change in the mean.
LOCBAYES_FITTED(kMeanResolution, 0.019);
/// Nor is detail below this size evidence of a kink: a small step shows on a plot, a small kink
/// not.
LOCBAYES_FITTED(kKinkResolution, 0.016);
/// Noise below this size is no evidence of a change in the spread.
LOCBAYES_FITTED(kSpreadResolution, 0.36);
/// For a linear term.
LOCBAYES_FITTED(kLinePenalty, 4.4);
/// For a quadratic term, and again for a cubic one.
LOCBAYES_FITTED(kCurvePenalty, 5.1);
/// For the autocorrelation of the bins, times its value.
LOCBAYES_FITTED(kBinCorrelationPenalty, 1.2);
/// For a step in the mean.
LOCBAYES_FITTED(kStepPenalty, 9.7);
/// For a kink.
LOCBAYES_FITTED(kKinkPenalty, 8.2);
/// For a kink that comes with a step.
LOCBAYES_FITTED(kKinkAtStepPenalty, 5);
/// For a step in the spread.
LOCBAYES_FITTED(kSpreadPenalty, 4.1);
/// With this much evidence, a change of the mean gives the kind, whatever the spread does.
LOCBAYES_FITTED(kClearEvidence, 3.4);
/// For any change, times ln (rows over the rows of its shorter segment): short ones have more
/// chances.
LOCBAYES_FITTED(kShortPenalty, 2.6);
/// The gain of a change in the mean, times the root of the share of the variance that it explains.
LOCBAYES_FITTED(kProminenceGain, 23);
/// The gain of any change, times ln (the number of cuts): where there are many, one more is likely.
LOCBAYES_FITTED(kFrequencyGain, 2.5);
/// A cut with these log odds is not weakened when a neighbour is removed.
LOCBAYES_FITTED(kSureLogOdds, 5);
/// A cut is removed, and its neighbours are judged again, if the log odds against it exceed this.
LOCBAYES_FITTED(kMergeLogOdds, 1.7);

}  // namespace locbayes::changes::tuning
