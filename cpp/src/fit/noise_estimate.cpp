#include "fit/noise_estimate.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// The factor on the noise's scale at each of the caller's rows. One that was not observed has that
// of the next row along x.
std::vector<double> local_factors(const NoiseEstimate& found, const Sample& sample, Values x) {
  std::vector<double> factors(sample.caller_rows, found.local_scale.empty() ? 1 : 0);
  if (found.local_scale.empty()) return factors;
  for (Index i = 0; i < sample.size(); ++i) factors[sample.caller_row(i)] = found.local_scale[i];
  for (std::size_t row = 0; row < factors.size(); ++row) {
    if (factors[row] > 0) continue;
    const auto next = std::lower_bound(sample.x.begin(), sample.x.end() - 1, x[row]);
    factors[row] = sample.dimensions == 1 ? found.local_scale[next - sample.x.begin()] : 1;
  }
  return factors;
}

}  // namespace

// A row that was not observed counts as one of weight 1.
std::vector<double> noise_sd(const NoiseEstimate& found, const Sample& sample, Values x,
                             Values estimate) {
  std::vector<double> weight(sample.caller_rows, 1 / sample.weight_unit);
  for (Index i = 0; i < sample.size(); ++i) weight[sample.caller_row(i)] = sample.weight_at(i);
  std::vector<double> sd = local_factors(found, sample, x);
  const Variance variance = found.law->variance();
  for (std::size_t row = 0; row < sd.size(); ++row) {
    sd[row] *= sample.y_unit * std::sqrt(variance(estimate[row] / sample.y_unit, weight[row]));
  }
  return sd;
}

Noise fitted_noise(const NoiseEstimate& found, const Sample& sample, Values x) {
  Noise noise = found.law->parameters();
  const auto* gaussian = std::get_if<noise::Gaussian>(&noise);
  if (gaussian == nullptr || !gaussian->sd || found.local_scale.empty()) return noise;
  std::vector<double> sd = local_factors(found, sample, x);
  for (double& value : sd) value *= *gaussian->sd;
  return noise::Gaussian{std::nullopt, std::move(sd)};
}

}  // namespace locbayes
