// The fitted constants of a curve's errors. bench/curve_errors.py prints the values it would
// choose.
#pragma once

#include "support/fitted.hpp"

namespace locbayes::error_tuning {

/// The correlation lengths in a tile, where the curve is no more than a parabola.
LOCBAYES_FITTED(kLengthsPerTile, 3.5);
/// Elsewhere, those in the distance (sd / |f‴|)^⅓.
LOCBAYES_FITTED(kLengthsPerCubic, 0.5);
/// At an end or a jump, the sd of a derivative grows by this factor more than that of f.
LOCBAYES_FITTED(kEndFactor, 4.1);
/// On the sd of each further derivative, since errors are rougher than a Gaussian correlation.
LOCBAYES_FITTED(kOrderFactor, 1.11);

// Factors on the reach of a simultaneous band, where the largest error is beyond a Gaussian's

/// Under a sharp edge, errors have long tails.
LOCBAYES_FITTED(kSharpEdgeFactor, 1.3);
/// Under correlated noise, the band's own width is uncertain.
LOCBAYES_FITTED(kCorrelatedFactor, 1.35);
/// Lepski's rule accepts a bias that its pointwise band leaves out. Its slopes have this too.
LOCBAYES_FITTED(kLepskiFactor, 2.3);

}  // namespace locbayes::error_tuning
