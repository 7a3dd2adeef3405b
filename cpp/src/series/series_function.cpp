#include "series/series_function.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes::series {

using structural::StructuralFit;

std::vector<double> SeriesFunction::periods() const {
  return cycle_model() != nullptr ? cycle_model()->periods() : std::vector<double>{};
}

void SeriesFunction::adjust(Sample& sample) const {
  if (periods().empty()) return;
  const Buffer<double> trend = partial_sum(sample.x, 0);
  const Buffer<double> f = partial_sum(sample.x, periods().size());
  const bool multiplies = cycle_model()->link() == Link::kLog;
  for (std::size_t i = 0; i < f.size(); ++i) {
    sample.y[i] =
        multiplies && f[i] > 0 ? sample.y[i] * trend[i] / f[i] : sample.y[i] + trend[i] - f[i];
  }
  sample.find_range_of_y();
}

void SeriesFunction::hold_in(Span<double> values) const {
  const double low = std::max(bounds_.low, -1e300);
  const double high = std::min(bounds_.high, 1e300);
  for (double& value : values) value = simd::clamp(value, low, high);
}

// Far above the readings, exponential growth turns linear.
void SeriesFunction::undo(const StructuralFit& fit, Span<double> values) const {
  if (fit.link() == Link::kLog) {
    const double knee = fit.trial().centre + 6 * fit.trial().spread + 2;
    for (double& g : values) g = g > knee ? knee + std::log1p(g - knee) : std::max(g, -700.0);
  }
  undo_link(fit.link(), values);
  hold_in(values);
}

// A band is crossed about twice for each degree of freedom.
double SeriesFunction::tube_length(const StructuralFit& fit, const structural::Terms& terms) {
  const structural::ModelTrial& trial = fit.trial();
  const std::size_t stride = 1 + 2 * (trial.rows.size() / 4096);
  std::vector<double> x;
  for (std::size_t i = 0; i < trial.rows.size(); i += stride) x.push_back(trial.rows[i].x);
  const Buffer<double> variance = fit.at(x, terms).variance;
  double freedom = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    freedom += std::min(variance[k] / std::pow(trial.spread, 2) /
                            trial.model.white_variance(trial.rows[k * stride]),
                        1.0);
  }
  // A random walk crosses anew at every step.
  return 2 * std::max(freedom * stride, terms.trend ? 1.0 * trial.rows.size() : 0);
}

std::optional<std::vector<double>> SeriesFunction::guess_readings(Values x) const {
  const StructuralFit* fit = reading_model();
  if (fit == nullptr) return std::nullopt;
  auto [mean, variance] = fit->at(x, structural::kReading);
  if (fit->link() == Link::kLog && !fit->trial().has_working_responses) {
    // The mean of a log-normal law, which far ahead would rest on its tail alone
    for (std::size_t i = 0; i < x.size(); ++i) {
      mean[i] +=
          std::min(variance[i] + fit->white_variance(x[i], fit->trial().usual_weight, mean[i]),
                   1.0) /
          2;
    }
  }
  undo(*fit, mean);
  return std::vector<double>(mean.begin(), mean.end());
}

std::optional<Interval> SeriesFunction::reading_interval(Values x, Values weight,
                                                         double level) const {
  constexpr double kSpentFreedom = 12;  // on the variances
  const StructuralFit* fit = reading_model();
  if (fit == nullptr || fit->trial().has_working_responses) return std::nullopt;
  const auto [mean, variance] = fit->at(x, structural::kReading);
  const double z =
      normal::quantile((1 + level) / 2) * std::sqrt(1 + kSpentFreedom / fit->trial().rows.size());
  Interval band{std::vector<double>(x.size()), std::vector<double>(x.size())};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double reach = z * std::sqrt(variance[i] + fit->white_variance(x[i], weight[i], mean[i]));
    band.low[i] = mean[i] - reach;
    band.high[i] = mean[i] + reach;
  }
  undo(*fit, band.low);
  undo(*fit, band.high);
  return band;
}

}  // namespace locbayes::series
