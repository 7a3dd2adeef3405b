#include "fit/noise_estimate.hpp"

#include <cmath>

namespace locbayes {

std::vector<double> caller_weights(const Sample& sample) {
  std::vector<double> weight(sample.caller_rows, 1 / sample.weight_unit);
  for (Index i = 0; i < sample.size(); ++i) weight[sample.caller_row(i)] = sample.weight_at(i);
  return weight;
}

std::vector<double> noise_sd(const NoiseEstimate& noise, const Sample& sample,
                             const FitAtPoints& fit) {
  const auto in_own_unit = [&](Values values) {
    std::vector<double> scaled(values.begin(), values.end());
    for (double& value : scaled) value /= sample.y_unit;
    return scaled;
  };
  const std::vector<double> f = in_own_unit(fit.f);
  std::vector<double> sd = noise.local_variance
                               ? noise.local_variance->factor(fit.x, f, in_own_unit(fit.f_sd))
                               : std::vector<double>(f.size(), 1);
  const Variance variance = noise.law->variance();
  for (std::size_t i = 0; i < sd.size(); ++i) {
    const double weight = fit.weight.empty() ? 1 / sample.weight_unit : fit.weight[i];
    sd[i] = sample.y_unit * std::sqrt(sd[i] * variance(f[i], weight));
  }
  return sd;
}

}  // namespace locbayes
