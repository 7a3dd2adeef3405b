// The fitted constants of the curve smoother, and its corrections.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::curve::tuning {

// The screen. Its penalties are in variances, and lower than a tiling's so that no cut is missed.

/// For each degree of a block's polynomial.
LOCBAYES_FITTED(kScreenDegreePenalty, 4);
/// For halving a block.
LOCBAYES_FITTED(kScreenSplitPenalty, 6);
/// For splitting the smallest block into its points.
LOCBAYES_FITTED(kScreenLeafPenalty, 18);
/// On the variance, lest noise a little larger than assumed split many blocks. Off at 1.
LOCBAYES_FITTED(kScreenInflation, 1.2);

// The weight of a tile

/// Divides the log evidence, since no curve is truly a few polynomials. Off at 1.
LOCBAYES_FITTED(kTemperature, 1.6);
/// For each tile, beyond the local rate of cuts.
LOCBAYES_FITTED(kTilePenalty, 2.1);
/// For each degree, where the tiles have the usual one.
LOCBAYES_FITTED(kDegreePenalty, 1.4);
/// The penalty on a degree falls if the mean degree is above this, and rises if below.
LOCBAYES_FITTED(kUsualDegree, 2);
/// The mean degree is shrunk toward the usual one as if by this many tiles. Off at 1e9.
LOCBAYES_FITTED(kPriorTiles, 4);
/// Cuts cluster, so their rate is taken from this many tiles on either side. Off at 1e9.
LOCBAYES_FITTED(kCutRateRadius, 2);

// Jumps and kinks

/// The squared z score at which two constant tiles are as likely as not to disagree.
LOCBAYES_FITTED(kJumpThreshold, 9);
/// Added for each degree, since tiles of high degree are biased at their ends. Off at 0.
LOCBAYES_FITTED(kJumpThresholdPerDegree, 3);
/// A jump below this share of the change from one point to the next is not seen. Off at 0.
LOCBAYES_FITTED(kLeastJumpPerStep, 0.1);
/// Unless a tile is this many gaps wide, a jump cannot be told from a slope. Off at 0.
LOCBAYES_FITTED(kLeastJumpWidth, 4.9);
/// Tiles that cross between two points make a kink, and no jump.
LOCBAYES_SWITCH(kAllowsForKinks);
/// Neighbouring places belong to one jump until they hold this many cuts on average.
LOCBAYES_FITTED(kMostCutsPerJump, 1.25);
/// A power on the probabilities of a jump's places, so that it is drawn as a jump. Off at 1.
LOCBAYES_FITTED(kJumpSharpening, 3);
/// Under a link, a jump is only a ramp if one side has this share of the slope across it. Off at
/// 1e9.
LOCBAYES_FITTED(kOnsetSlope, 0.35);
/// The spline breaks at a kink this likely, where it would ring. Off at 1e9.
LOCBAYES_FITTED(kLeastKinkProbability, 0.45);
/// A jump whose place is uncertain reaches the spline as one step.
LOCBAYES_SWITCH(kRemovesSteps);

// The spline through the average

/// Knots grow denser by degrees, since a spline through uneven ones rings.
LOCBAYES_SWITCH(kGradesKnots);
/// The penalties follow the local roughness.
LOCBAYES_SWITCH(kAdaptsSpline);
/// A penalty on f' keeps flat stretches flat.
LOCBAYES_SWITCH(kPenalisesSlope);
/// A penalty on f'' keeps straight stretches straight.
LOCBAYES_SWITCH(kPenalisesCurvature);
/// The nodes on either side over which roughness is averaged: about half a tile.
LOCBAYES_FITTED(kRoughnessRadius, 12);
/// A derivative is taken for white noise, as strong as its integrated square over this many nodes.
LOCBAYES_FITTED(kRoughnessNodes, 32);
/// An interval this many times the usual one is a gap, and gets nodes of its own. Off at 1e9.
LOCBAYES_FITTED(kLeastGap, 4.0173);
/// The prior sd of f about the chord in a gap, as a share of the curve's range. Off at 1e9.
LOCBAYES_FITTED(kGapSd, 0.25);
/// A piece that swings far beyond the curve's range is replaced.
LOCBAYES_SWITCH(kLimitsSwings);
/// On ln f, this much is far, whatever the range. Off at 1e9.
LOCBAYES_FITTED(kMostLogSwing, 0.5);

// The band

/// The spline's variance takes its penalties for known, so it is scaled to the average's.
LOCBAYES_SWITCH(kCalibratesVariance);
/// The share of the average's variance that is left once the spline has smoothed it. Off at 1.
LOCBAYES_FITTED(kVarianceLeft, 0.8);
/// That share grows by k / (n + k), since few readings leave the penalties uncertain. Off at 0.
LOCBAYES_FITTED(kSmallSample, 20);
/// With an estimated scale it grows by this over a power of n - 1, as Student's t does. Off at 0.
LOCBAYES_FITTED(kStudentInflation, 35);
/// That power.
LOCBAYES_FITTED(kStudentDecay, 2.5);

// The blend with a smoothing spline

/// A smoothing spline beats tiles on a curve that is equally rough everywhere.
LOCBAYES_SWITCH(kBlendsWithSpline);
/// Its penalty on f''', relative to that on f''.
LOCBAYES_FITTED(kThirdDerivativePenalty, 10);
/// In a gap it is held to the path with this share of the path's precision. Off at 0.
LOCBAYES_FITTED(kGapPrecision, 0.3);
/// Its share where Stein's estimate says nothing.
LOCBAYES_FITTED(kUsualSplineShare, 0.4);
/// Stein's estimate is noisy where the two curves are this close, in variances. Off at 0.
LOCBAYES_FITTED(kSplineShareShrinkage, 10);
/// The share of the path's variance that is not bias, and so counts as freedom. Off at 1.
LOCBAYES_FITTED(kFreedomPerVariance, 0.667);
/// The squared bias, in variances of the noise, that no residuals could rule out. Off at 0.
LOCBAYES_FITTED(kUnseenBias, 4);

// The first pilot under a heavy-tailed law

/// Readings are winsorised this many sds from a running median. Off at 1e9.
LOCBAYES_FITTED(kWinsorisingSds, 2);
/// How fast the winsorising gives way at a peak. Off at 0.
LOCBAYES_FITTED(kPeakSlope, 8);

// Under a sharp edge only: the Gaussian pilot

/// A one-sided law's tail is winsorised this many scales behind the neighbours. Off at 1e9.
LOCBAYES_FITTED(kWinsorisingDepth, 1.8);
/// The mean of the winsorised noise, in scales.
LOCBAYES_FITTED(kWinsorisedMean, 0.88);
/// Its variance.
LOCBAYES_FITTED(kWinsorisedVariance, 0.5);
/// The variance that the pilot assumes, which is more since that noise is skewed.
LOCBAYES_FITTED(kPilotVariance, 0.75);
/// A reading whose two neighbours are this many scales deep lies in a dip of f.
LOCBAYES_FITTED(kLeastDip, 3.5);
/// How fast the winsorising gives way in a deeper dip. Off at 0.
LOCBAYES_FITTED(kDipSlope, 6);
/// The pilot is fitted again if it puts the scale below this share of the guess. Off at 0.
LOCBAYES_FITTED(kPilotRefitRatio, 0.6);
/// Each round's curve picks the constraints for the next.
LOCBAYES_SWITCH(kRenewsPilot);

// Under a sharp edge only: outliers

/// Before any fit, an outlier stands this many sds from its neighbours. Off at 1e9.
LOCBAYES_FITTED(kNeighbourOutlierSds, 3.5);
/// After the pilot, it lies this many scales beyond the edge, at least. Off at 1e9.
LOCBAYES_FITTED(kOutlierMargin, 0.1);
/// To that are added this many over √n on each side, for the error of the scale. Off at 0.
LOCBAYES_FITTED(kOutlierScaleError, 1);
/// And this many sds of the pilot.
LOCBAYES_FITTED(kOutlierSds, 3.5);
/// A pilot whose sd is above this many scales may be far more wrong than it knows.
LOCBAYES_FITTED(kReliablePilotSd, 0.2);
/// How fast the number of sds grows beyond that. Off at 0.
LOCBAYES_FITTED(kOutlierSdsSlope, 30);
/// Where there are clear outliers, this share of the distance makes one. Off at 1.
LOCBAYES_FITTED(kLeastExcess, 0.45);

// Under a sharp edge only: the tiles

/// As kTilePenalty.
LOCBAYES_FITTED(kEdgeTilePenalty, 2.9);
/// As kDegreePenalty.
LOCBAYES_FITTED(kOneSidedDegreePenalty, 2.1);
/// As kDegreePenalty.
LOCBAYES_FITTED(kTwoSidedDegreePenalty, 2.4);
/// With fewer sites than this for each term, a polynomial slips between them. Off at 0.
LOCBAYES_FITTED(kSitesPerTerm, 1.5);
/// A polynomial flares past its outermost site, so runs shorten toward the ends and gaps.
LOCBAYES_SWITCH(kShortensEndRuns);
/// So do they toward the ends of each tile.
LOCBAYES_SWITCH(kTapersSites);
/// As a share of the posterior's width, so that a tile that just breaks a constraint is possible.
LOCBAYES_FITTED(kConstraintBlur, 0.08);
/// Of a weak prior around the least-squares fit, for a tile of one point.
LOCBAYES_FITTED(kPriorPrecision, 0.7);
/// At first the sites hold the tile near the pilot, with this share of their precision. Off at 0.
LOCBAYES_FITTED(kFirstSitePrecision, 0.1);
/// On the squared blurs by which an unconverged mean breaks a constraint. Off at 0.
LOCBAYES_FITTED(kViolationPenalty, 0.02);
/// What a reading tells the spline, in 1 / scale² for each reading a term and each side. Off at 0.
LOCBAYES_FITTED(kEdgeInformation, 0.25);
/// On the variances in the test for a jump, since the posterior has a long tail. Off at 1.
LOCBAYES_FITTED(kOneSidedTailInflation, 3);
/// As kVarianceLeft. Off at 1.
LOCBAYES_FITTED(kTwoSidedVarianceLeft, 0.75);

// Under a sharp edge only: the half-width, which shatters the tiles if it is too narrow

/// It starts too wide by this over √n. Off at 0.
LOCBAYES_FITTED(kFirstScaleMargin, 1.5);
/// It stops this many standard errors short. Off at 0.
LOCBAYES_FITTED(kScaleMargin, 2);
/// Early rounds score each tile at its own best half-width, lest bad tiles keep it wide.
LOCBAYES_SWITCH(kProfilesScale);

// Under a sharp edge only: whether it is blurred

/// A stated half-width this many times the fitted one holds any blur.
LOCBAYES_FITTED(kRoomForBlur, 1.1);
/// A blur breaks the fit into more than this many times the pilot's tiles. Off at 1e9.
LOCBAYES_FITTED(kUsualTileRatio, 1.6);
/// The depth of the thickest layer at the edge in which readings are counted, in scales.
LOCBAYES_FITTED(kThickestLayer, 0.28);
/// The readings behind a layer are counted to this many times its depth.
LOCBAYES_FITTED(kReferenceLayers, 6);
/// But over no more than this, in scales, lest the law's own shape count. Off at 1e9.
LOCBAYES_FITTED(kThickestReference, 0.4);
/// The readings that a layer lacks since a sharp half-width errs on the wide side. Off at 0.
LOCBAYES_FITTED(kTwoSidedShortfall, 8);
/// Each tile adds to that. Off at 0.
LOCBAYES_FITTED(kShortfallPerTile, 1.5);
/// A blur shows as this many sds beyond it.
LOCBAYES_FITTED(kShortfallSds, 1.6);
/// And as this share of the layer, so that a long series is not too strict. Off at 0.
LOCBAYES_FITTED(kLeastShortfallShare, 0.2);

}  // namespace locbayes::curve::tuning
