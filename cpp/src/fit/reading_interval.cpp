#include "fit/reading_interval.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "noise/registry.hpp"
#include "support/normal.hpp"

namespace locbayes {
namespace {

// The noise's sd, or its scale where the tails are too long for one
std::vector<double> noise_scale(NoiseEstimate noise, const Sample& sample, const FitAtPoints& fit) {
  if (noise.law->variance().constant == kInfinity) {
    noise.law = make_law(noise::Gaussian{sample.caller_scale(noise.law->scale())}, sample);
  }
  return noise_sd(noise, sample, fit);
}

struct StandardisedResiduals {
  std::vector<double> sorted;
  double leverage = 0;  // their mean
};

// Rows that the fit has followed are left out, and so are those whose noise is all but
// gone beside a bound.
StandardisedResiduals standardised_residuals(const NoiseEstimate& noise, const Sample& sample,
                                             const FitAtPoints& inputs) {
  const std::vector<double> scale = noise_scale(noise, sample, inputs);
  const std::vector<std::size_t>& outliers = noise.findings.outliers;
  std::vector<double> residuals;
  double sum = 0;
  for (Index i = 0; i < sample.size(); i += 1 + sample.size() / 65536) {
    const std::size_t row = sample.caller_row(i);
    const double leverage = std::pow(inputs.f_sd[row] / scale[row], 2);
    if (!(leverage < 0.5) || std::binary_search(outliers.begin(), outliers.end(), row)) continue;
    const double y = sample.y[i] * sample.y_unit;
    residuals.push_back((y - inputs.f[row]) / (scale[row] * std::sqrt(1 - leverage)));
    sum += leverage;
  }
  std::sort(residuals.begin(), residuals.end());
  const double mean = sum / std::max<double>(residuals.size(), 1);
  return {std::move(residuals), mean};
}

// A new residual lies below the k-th of m with the probability k / (m + 1). Past the last of them
// the tail goes on as a normal one, and few of them count beside a normal law.
double quantile(const std::vector<double>& sorted, double probability) {
  constexpr double kPriorRows = 10;
  const auto count = static_cast<double>(sorted.size());
  const double usual = normal::quantile(probability);
  if (count < 2) return usual;
  const double rank = std::clamp(probability * (count + 1), 1.0, count);
  const auto below = std::min(static_cast<std::size_t>(rank), sorted.size() - 1);
  const double seen = sorted[below - 1] + (rank - below) * (sorted[below] - sorted[below - 1]);
  const double beyond = usual - normal::quantile(rank / (count + 1));
  return (count * (seen + beyond) + kPriorRows * usual) / (count + kPriorRows);
}

}  // namespace

Interval reading_interval(const NoiseEstimate& noise, const Sample& sample,
                          const FitAtPoints& inputs, const FitAtPoints& wanted, double level) {
  const auto [residuals, leverage] = standardised_residuals(noise, sample, inputs);
  const double low = quantile(residuals, (1 - level) / 2);
  const double high = quantile(residuals, (1 + level) / 2);
  const double middle = quantile(residuals, 0.5);
  const double z = normal::quantile((1 + level) / 2);
  const Range range{std::max(noise.bounds.low, noise.law->range().low) * sample.y_unit,
                    std::min(noise.bounds.high, noise.law->range().high) * sample.y_unit};

  const std::vector<double> scale = noise_scale(noise, sample, wanted);
  Interval band{std::vector<double>(scale.size()), std::vector<double>(scale.size())};
  for (std::size_t i = 0; i < scale.size(); ++i) {
    // The residuals are already blurred by the usual error of f, which only stretches them here.
    const double usual = std::min(wanted.f_sd[i], std::sqrt(leverage) * scale[i]);
    const double excess = std::sqrt(wanted.f_sd[i] - usual) * std::sqrt(wanted.f_sd[i] + usual);
    const auto end = [&](double residual, double side) {
      const double reach =
          std::hypot((residual - middle) * std::hypot(scale[i], usual), z * excess);
      const double value = wanted.f[i] + middle * scale[i] + side * reach;
      return std::clamp(value, range.low, range.high);
    };
    band.low[i] = end(low, -1);
    band.high[i] = end(high, 1);
  }
  round_like_readings(band, sample);
  return band;
}

void round_like_readings(Interval& band, const Sample& sample) {
  const auto is_whole = [](double y) { return y == std::rint(y); };
  if (sample.y_unit != 1 || !std::all_of(sample.y.begin(), sample.y.end(), is_whole)) return;
  for (double& value : band.low) value = std::rint(value);
  for (double& value : band.high) value = std::rint(value);
}

}  // namespace locbayes
