#include "local/posterior/edge/power_mixture.hpp"

namespace locbayes {
namespace {

// Keeps exp(-κ s) in range for negative κ. A ray longer than e^60 times its start is cut short.
constexpr double kLongest = 60;

// ∫₀^length exp(-rate s) ds
LOCBAYES_INLINE double decay(double rate, double length) {
  const double z = rate * length;
  const double series = length * (1 - z * (1.0 / 2 - z * (1.0 / 6 - z * (1.0 / 24))));
  return std::abs(z) < 1e-3 ? series : (1 - simd::exp(-z)) * (1 / rate);
}

LOCBAYES_VECTORISED void close_rays(int count, double kappa, const double* inverse_start,
                                    const double* inverse_end, double* length, double* total) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double ratio = simd::max(inverse_start[k] / inverse_end[k], 1.0);
    length[k] = simd::min(simd::log(ratio), kLongest);
    total[k] = decay(kappa, length[k]);
  }
}

// mass = weight ∫ r^(-κ-1) dr = weight r₁^-κ total
LOCBAYES_VECTORISED void ray_masses(int count, double kappa, const double* inverse_start,
                                    const double* total, double* start, double* density) {
  double peak = -kInfinity;
#pragma omp simd reduction(max : peak)
  for (int k = 0; k < count; ++k) {
    const bool inside = (inverse_start[k] > 0) & (total[k] > 0);
    const double inverse = inside ? inverse_start[k] : 1.0;
    start[k] = 1 / inverse;
    const double log_mass = density[k] + kappa * simd::log(inverse);
    density[k] = inside ? log_mass : -kInfinity;
    peak = simd::max(density[k], peak);
  }
#pragma omp simd
  for (int k = 0; k < count; ++k) density[k] = simd::exp(density[k] - peak) * total[k];
}

// Pareto's law has mean r₁ κ/(κ - 1) and variance mean² / κ(κ - 2).
LOCBAYES_VECTORISED void open_moments(int count, double kappa, const double* value, double* means,
                                      double* variances) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    means[k] = value[k] * (kappa / (kappa - 1));
    variances[k] = means[k] * means[k] * (1 / (kappa * (kappa - 2)));
  }
}

// E r^j = r₁^j decay(κ - j) / decay(κ). On a short ray that cancels, and r is nearly uniform.
LOCBAYES_VECTORISED void closed_moments(int count, double kappa, const double* value,
                                        const double* length, const double* total, double* means,
                                        double* variances) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double first = decay(kappa - 1, length[k]) / total[k];
    const double second = decay(kappa - 2, length[k]) / total[k];
    const bool short_ray = (std::abs(kappa) + 2) * length[k] < 1e-2;
    const double variance = short_ray ? length[k] * length[k] / 12 : second - first * first;
    means[k] = value[k] * first;
    variances[k] = value[k] * value[k] * simd::max(variance, 0.0);
  }
}

LOCBAYES_VECTORISED void scale_to_start(int count, const double* start, double* value,
                                        double* log_value) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    value[k] *= start[k];
    log_value[k] = simd::log(std::abs(value[k]));
  }
}

// A part reaches τ at s = ln (τ / value), if they have one sign. A negative part runs downward.
template <bool kOpen>
LOCBAYES_VECTORISED_TEMPLATE Cumulative cumulate(int count, double kappa, const double* mass,
                                                 const double* value, const double* log_value,
                                                 const double* length, const double* total,
                                                 double tau) {
  const double log_tau = simd::log(std::abs(tau));
  const double sign = tau < 0 ? -1 : 1;
  double probability = 0;
  double density = 0;
#pragma omp simd reduction(+ : probability, density)
  for (int k = 0; k < count; ++k) {
    const double reached = log_tau - log_value[k];
    const double s = simd::clamp(sign * value[k] > 0 ? reached : 0.0, 0.0, length[k]);
    const double per_total = kOpen ? kappa : 1 / simd::max(total[k], 1e-300);
    const double passed = kOpen ? 1 - simd::exp(-kappa * s) : decay(kappa, s) * per_total;
    const double rate = mass[k] * (per_total - kappa * passed);
    probability += mass[k] * (value[k] < 0 ? 1 - passed : passed);
    density += s * (length[k] - s) > 0 ? rate : 0.0;
  }
  return {probability, density / std::abs(tau)};
}

}  // namespace

void PowerMixture::weigh(double kappa, const Buffer<double>& inverse_start,
                         const Buffer<double>& inverse_end, double* density) {
  const auto count = static_cast<int>(inverse_start.size());
  kappa_ = kappa;
  open_ = inverse_end.empty();
  for (Buffer<double>* buffer : {&start_, &length_, &total_}) buffer->resize(count);
  if (open_) {
    std::fill(length_.begin(), length_.end(), kLongest);
    std::fill(total_.begin(), total_.end(), 1 / kappa);
  } else {
    close_rays(count, kappa, inverse_start.data(), inverse_end.data(), length_.data(),
               total_.data());
  }
  ray_masses(count, kappa, inverse_start.data(), total_.data(), start_.data(), density);
}

Spread PowerMixture::take_marginal(Values mass, Buffer<double>& shape) {
  const auto count = static_cast<int>(mass.size());
  mass_ = mass;
  value_.swap(shape);
  for (Buffer<double>* buffer : {&log_value_, &means_, &variances_}) buffer->resize(count);
  scale_to_start(count, start_.data(), value_.data(), log_value_.data());
  if (open_) {
    open_moments(count, kappa_, value_.data(), means_.data(), variances_.data());
  } else {
    closed_moments(count, kappa_, value_.data(), length_.data(), total_.data(), means_.data(),
                   variances_.data());
  }
  return spread_ = spread_of(mass, means_.data(), variances_.data());
}

double PowerMixture::quantile(double probability) const {
  const auto count = static_cast<int>(mass_.size());
  const auto cumulative = [&](double tau) {
    return (open_ ? cumulate<true> : cumulate<false>)(count, kappa_, mass_.data(), value_.data(),
                                                      log_value_.data(), length_.data(),
                                                      total_.data(), tau);
  };
  return invert(cumulative, probability, spread_, count == 1);
}

}  // namespace locbayes
