#pragma once

#include <memory>

#include "data/fitted_function.hpp"

namespace locbayes::curve {

struct Result {
  std::unique_ptr<FittedFunction> curve;
  /// What the fit had to overlook in the noise. Its outliers are rows of the sample.
  NoiseFindings findings;
};

/// As `fit_curve`. The curve needs neither the sample nor the law afterwards.
Result fit(const Tilings& method, const Sample& sample, Law& law, int threads);

}  // namespace locbayes::curve
