// Fitted constants of Tilings on pictures, which bench/tuning refits: see docs/tuning.md.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::grid::tuning {

// The nonlocal stage

/// The factor on the covariance of the guide's patches, which have lost some of f's detail.
LOCBAYES_FITTED(kGroupTrust, 1);
/// The share of its residuals that the guide gets back.
LOCBAYES_FITTED(kGuideResidual, 0.1);
/// The patches in a group, for each value in a patch.
LOCBAYES_FITTED(kGroupSize, 1.35);
/// Adds to the squared distance of two patches, in noise variances, for each squared cell between.
LOCBAYES_FITTED(kDistancePenalty, 0.002);
/// The stage's share in the estimate, where the facets have none. Off at 0.
LOCBAYES_FITTED(kNonlocalShare, 0.75);
/// It has no say where less than this share nearby is not the facets', and all from twice that.
LOCBAYES_FITTED(kLeastTextured, 0.4);

// Smooth shading

/// The linear filter has a share once it saves more than this much of the noise's variance.
LOCBAYES_FITTED(kShadingMargin, 0.015);
/// Its share grows by this times what it saves beyond that. Off at 0.
LOCBAYES_FITTED(kShadingGain, 100);

// The evidence that the floor of a picture is noise, which is a sum of these terms

/// Less this.
LOCBAYES_FITTED(kLeastEvidence, 0.15);
/// Less this times the fall of the log power from the lowest ring of frequencies to the next.
LOCBAYES_FITTED(kPerFirstFall, 0.37);
/// Less this times the log of that fall over the steeper of the next two, if it is the steepest.
LOCBAYES_FITTED(kPerSteepening, 0.23);
/// Times the log of the picture's contrast over the floor.
LOCBAYES_FITTED(kPerContrast, 0.3);
/// Less this times the size of the log of the quiet patches' unevenness.
LOCBAYES_FITTED(kPerUnevenness, 0.78);
/// That factor grows by this as the excess falls by 1 from its most, since white noise is even.
LOCBAYES_FITTED(kPerWhiteUnevenness, 0.52);
/// Times the log of the share of dropped cosines, over kLeastDropped.
LOCBAYES_FITTED(kPerDropped, 1.5);
/// A lower share of dropped cosines is no evidence.
LOCBAYES_FITTED(kLeastDropped, 0.22);
/// Times the excess: the log of the floor's variance over that of its white part.
LOCBAYES_FITTED(kPerExcess, 0.145);
/// That factor grows by this times how closely the floor follows the level.
LOCBAYES_FITTED(kPerFollowing, 0.3);
/// The floor is all noise once the evidence is this times the excess.
LOCBAYES_FITTED(kEvidencePerExcess, 0.08);
/// The share of a level's patches whose surroundings count as wholly quiet.
LOCBAYES_FITTED(kQuietestShare, 0.04);

// Holes

/// The share of the slope at a hole's rim that is carried one cell into it. Off at 0.
LOCBAYES_FITTED(kRimSlope, 0.8);
/// The factor on the semivariance at a cell's distance from the rim.
LOCBAYES_FITTED(kHoleVariance, 1);

// Bands

/// The factor on the squared misfit of the nearest cells, beyond what noise explains. Off at 0.
LOCBAYES_FITTED(kMisfitVariance, 4);

// Channels

/// How much a patch's mean counts beside its detail, as the principal components are found.
LOCBAYES_FITTED(kMeanInComponents, 0.1);
/// Channels whose noise is more skewed than this, as that of few counts is, do better apart.
LOCBAYES_FITTED(kMostMixedSkewness, 0.75);
/// The factor on the share of the floor that is noise, in every component but the first. Off at 1.
LOCBAYES_FITTED(kLesserShare, 3);
/// The factor on the sd of such a floor, as processed noise is uneven and mostly above it. Off
/// at 1.
LOCBAYES_FITTED(kLesserMargin, 1.3);

}  // namespace locbayes::grid::tuning
