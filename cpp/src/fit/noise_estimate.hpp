// All that is known of a sample's noise, however it was found.
#pragma once

#include <memory>
#include <vector>

#include "data/fitted_function.hpp"
#include "noise/law.hpp"

namespace locbayes {

/// Where the noise's variance is not what the law alone says.
class LocalVariance {
 public:
  virtual ~LocalVariance() = default;
  /// On the law's variance, at any points and given the fit there.
  virtual std::vector<double> factor(Values x, Values f, Values f_sd) const = 0;
};

struct NoiseEstimate {
  /// As it is reported.
  std::shared_ptr<const Law> law;
  /// Its outliers are rows of the sample.
  NoiseFindings findings{};
  /// Null if the factor is 1.
  std::shared_ptr<const LocalVariance> local_variance{};
  /// Where the readings can be, if that is less than the law's range.
  Range bounds{};

  /// Where `law` is not the whole truth of the sample: a copy whose readings and weights allow for
  /// the findings, and the law that holds for it. A method that takes a law literally fits these.
  std::shared_ptr<const Sample> working_sample{};
  std::shared_ptr<const Law> working_law{};
};

struct Fitted {
  NoiseEstimate noise;
  std::unique_ptr<FittedFunction> function;
};

/// A fit at some points, in the caller's units.
struct FitAtPoints {
  Values x;
  Values f;
  Values f_sd;
  /// The sample's weights, or empty for the caller's weight 1.
  Values weight{};
};

/// The sample's weight for each of the caller's rows. One that was not observed has the caller's 1.
std::vector<double> caller_weights(const Sample& sample);

/// The standard deviation of the noise at each point, in the caller's units.
std::vector<double> noise_sd(const NoiseEstimate& noise, const Sample& sample,
                             const FitAtPoints& fit);

}  // namespace locbayes
