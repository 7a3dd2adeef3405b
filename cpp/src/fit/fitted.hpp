// A law and a curve, fitted together.
#pragma once

#include <memory>
#include <vector>

#include "data/fitted_function.hpp"

namespace locbayes {

struct Fitted {
  std::unique_ptr<Law> law;
  std::unique_ptr<FittedFunction> curve;
  NoiseFindings findings{};
  /// Where the noise's size was found to vary: its factor at each of the sample's rows.
  std::vector<double> local_size{};
  /// What the curve was fitted to and under, where that is not the sample and `law` themselves.
  std::unique_ptr<Sample> stand_in{};
  std::unique_ptr<Law> stand_in_law{};
};

/// The standard deviation of the noise at each of the caller's rows, in the caller's units, given
/// the estimate there. `x` is the caller's, and is needed only where there is a `local_size`.
std::vector<double> noise_sd(const Fitted& fitted, const Sample& sample, Values x, Values estimate);

/// The law with every parameter filled in. `x` is as above.
Noise fitted_noise(const Fitted& fitted, const Sample& sample, Values x);

}  // namespace locbayes
