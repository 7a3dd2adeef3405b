#pragma once

#include "fit/auto/noise_parameters.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::automatic {

/// Working responses whose fit is the mean of the readings, in the order of the series.
struct MeanResponses {
  ScaledLink link;
  ResponseStorage rows;
  /// Their precision over Fisher's information, on average.
  double overweight = 1;
};

/// `linked` are the residuals that the tails describe. They may be empty if no tail is long.
MeanResponses mean_responses(const Residuals& rows, Values linked, const NoiseParameters& noise);

}  // namespace locbayes::automatic
