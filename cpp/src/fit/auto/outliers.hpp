// Which far readings are a long tail, which are outliers, and which are detail of the curve.
#pragma once

#include "fit/auto/noise_parameters.hpp"
#include "fit/auto/residuals.hpp"

namespace locbayes::automatic {

/// The Pearson residuals on the link's scale, where their law depends little on the level.
Buffer<double> linked_residuals(const Residuals& rows, const ScaledLink& link);

/// Fits the tails to the `linked` residuals. Readings beyond their ends lose their reliability,
/// and the isolated ones among them become the outliers.
void fit_tails(Residuals& rows, Values linked, NoiseParameters& noise);

}  // namespace locbayes::automatic
