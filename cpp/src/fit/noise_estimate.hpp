// All that is known of a sample's noise, however it was found.
#pragma once

#include <memory>
#include <vector>

#include "data/fitted_function.hpp"
#include "noise/law.hpp"

namespace locbayes {

struct NoiseEstimate {
  /// As it is reported.
  std::shared_ptr<const Law> law;
  /// Its outliers are rows of the sample.
  NoiseFindings findings{};
  /// Where the noise's scale was found to vary: its factor at each of the sample's rows.
  std::vector<double> local_scale{};

  /// Where `law` is not the whole truth of the sample: a copy whose readings and weights allow for
  /// the findings, and the law that holds for it. A method that takes a law literally fits these.
  std::shared_ptr<const Sample> working_sample{};
  std::shared_ptr<const Law> working_law{};
};

struct Fitted {
  NoiseEstimate noise;
  std::unique_ptr<FittedFunction> function;
};

/// The standard deviation of the noise at each of the caller's rows, in the caller's units, given
/// the estimate there. `x` is the caller's, and is needed only where there is a `local_scale`.
std::vector<double> noise_sd(const NoiseEstimate& noise, const Sample& sample, Values x,
                             Values estimate);

/// The law with every parameter filled in. `x` is as above.
Noise fitted_noise(const NoiseEstimate& noise, const Sample& sample, Values x);

}  // namespace locbayes
