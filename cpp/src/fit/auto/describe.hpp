// What "auto" has learned, in the form that a fit reports.
#pragma once

#include <vector>

#include "fit/auto/atoms.hpp"
#include "fit/auto/noise_parameters.hpp"
#include "fit/auto/residuals.hpp"
#include "fit/noise_estimate.hpp"

namespace locbayes::automatic {

std::vector<std::size_t> every_nth_row(const Sample& sample, std::size_t stride);

/// A function at a sample's rows
struct FitAtRows {
  FitAtRows(const FittedFunction& function, const Sample& sample, std::size_t stride = 1);
  /// `rows` rise.
  FitAtRows(const FittedFunction& function, const Sample& sample,
            const std::vector<std::size_t>& rows);

  std::vector<double> x, f, sd;
};

/// A Gaussian law of the noise's mean variance, with the findings. `noise`, `mean` and `outliers`
/// belong to the atoms' distinct rows. If another law is to take its place, the local variance is
/// relative to `noise.scale`.
NoiseEstimate describe(const Sample& whole, const Atoms& atoms, NoiseParameters noise,
                       const FittedFunction& mean, const std::vector<std::size_t>& outliers,
                       bool is_for_other_law = false);

/// 0 unless it is both large and sure.
double evident_skewness(const Residuals& rows);

}  // namespace locbayes::automatic
