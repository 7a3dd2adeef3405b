#include "local/posterior/mixture.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED Spread total_spread(int count, const double* mass, const double* means,
                                        const double* variances) {
  double mean = 0;
  double within = 0;
#pragma omp simd reduction(+ : mean, within)
  for (int k = 0; k < count; ++k) {
    mean += mass[k] > 0 ? mass[k] * means[k] : 0.0;
    within += mass[k] > 0 ? mass[k] * variances[k] : 0.0;
  }
  double between = 0;
#pragma omp simd reduction(+ : between)
  for (int k = 0; k < count; ++k) {
    between += mass[k] > 0 ? mass[k] * (means[k] - mean) * (means[k] - mean) : 0.0;
  }
  return {mean, std::sqrt(within + between), within / (within + between + 1e-300)};
}

LOCBAYES_VECTORISED void stretch(int count, const double* low, const double* high, double* middle,
                                 double* variance) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    middle[k] += (low[k] + high[k]) / 2;
    variance[k] = (high[k] - low[k]) * (high[k] - low[k]) / 12;
  }
}

LOCBAYES_VECTORISED void variances_to_densities(int count, double least_width, double* values) {
#pragma omp simd
  for (int k = 0; k < count; ++k) values[k] = 1 / simd::max(std::sqrt(12 * values[k]), least_width);
}

LOCBAYES_VECTORISED Cumulative cumulate(int count, const double* mass, const double* middle,
                                        const double* steepness, double value) {
  double probability = 0;
  double density = 0;
#pragma omp simd reduction(+ : probability, density)
  for (int k = 0; k < count; ++k) {
    const double share = (value - middle[k]) * steepness[k];
    probability += mass[k] * (0.5 + simd::clamp(share, -0.5, 0.5));
    density += std::abs(share) < 0.5 ? mass[k] * steepness[k] : 0.0;
  }
  return {probability, density};
}

}  // namespace

Spread spread_of(Values mass, const double* means, const double* variances) {
  return total_spread(static_cast<int>(mass.size()), mass.data(), means, variances);
}

void UniformMixture::assign(Values mass, Buffer<double>& shift, const double* low,
                            const double* high) {
  const auto count = static_cast<int>(mass.size());
  mass_ = mass;
  middle_.swap(shift);
  steepness_.resize(count);
  if (low != nullptr) {
    stretch(count, low, high, middle_.data(), steepness_.data());
  } else {
    std::fill(steepness_.begin(), steepness_.end(), 0.0);
  }
  spread_ = spread_of(mass, middle_.data(), steepness_.data());
  // A little blur joins the steps of a grainy CDF, and moves its quantiles in second order only.
  const double least_width = spread_.sd / 16 + 1e-300;
  if (low == nullptr) return std::fill(steepness_.begin(), steepness_.end(), 1 / least_width);
  variances_to_densities(count, least_width, steepness_.data());
}

double UniformMixture::quantile(double probability) const {
  const auto count = static_cast<int>(mass_.size());
  const auto cumulative = [&](double value) {
    return cumulate(count, mass_.data(), middle_.data(), steepness_.data(), value);
  };
  return invert(cumulative, probability, spread_, count == 1);
}

}  // namespace locbayes
