// Noise with one long tail, which is part of the mean and no set of outliers.
#pragma once

#include "methods/recognise/residuals.hpp"

namespace locbayes::recognise {

/// The side of the long tail, or 0 unless the calm residuals are clearly skewed. Less evidence is
/// enough for the side `suspected`, if that is not 0.
int long_side(const Residuals& residuals, int suspected, double phi);

/// The residual on that side beyond which a reading is an outlier all the same.
double end_of_tail(const Residuals& residuals, int side);

/// The skewness of the residuals that are not set aside.
double skewness(const Residuals& residuals);

}  // namespace locbayes::recognise
