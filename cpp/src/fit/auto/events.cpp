#include "fit/auto/events.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/named.hpp"
#include "noise/registry.hpp"

namespace locbayes::recognise {
namespace {

// offset + factor · another curve
class MovedCurve final : public FittedFunction {
 public:
  MovedCurve(std::unique_ptr<FittedFunction> curve, double offset, double factor)
      : curve_(std::move(curve)), offset_(offset), factor_(factor) {}

  Method method() const override { return curve_->method(); }

  void estimate(Values x, const Estimates& out, int threads) const override {
    curve_->estimate(x, out, threads);
    move(out.value, offset_, factor_);
    move(out.sd, 0, std::abs(factor_));
  }

  void derivative(Values x, int order, Span<double> out, int threads) const override {
    curve_->derivative(x, order, out, threads);
    move(out, 0, factor_);
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    if (factor_ < 0) std::swap(low, high);
    curve_->interval(x, level, low, high, threads);
    move(low, offset_, factor_);
    move(high, offset_, factor_);
  }

  // Tilings has none, and refuses.
  std::vector<double> coefficients(Values x, int threads) const override {
    return curve_->coefficients(x, threads);
  }

  std::vector<Jump> jumps() const override {
    std::vector<Jump> found = curve_->jumps();
    for (Jump& jump : found) jump.size *= factor_;
    return found;
  }

 private:
  static void move(Span<double> values, double offset, double factor) {
    for (double& value : values) value = offset + factor * value;
  }

  std::unique_ptr<FittedFunction> curve_;
  double offset_;
  double factor_;
};

// Σ (a - b)² / Σ (a + b) over neighbours is the variance over the mean, whatever the rate.
struct Dispersion {
  double squares = 0;
  double sum = 0;

  void add(double a, double b) {
    squares += (a - b) * (a - b);
    sum += a + b;
  }
  double value() const { return squares / sum; }
};

}  // namespace

std::optional<Events> find_events(const Series& series, const std::vector<std::size_t>& outliers) {
  std::vector<double> y;
  for (std::size_t i = 0, next = 0; i < series.size(); ++i) {
    if (next < outliers.size() && outliers[next] == i) {
      ++next;
    } else {
      y.push_back(series.y[i]);
    }
  }
  const auto [lowest, highest] = std::minmax_element(y.begin(), y.end());
  const std::size_t at_lowest = std::count(y.begin(), y.end(), *lowest);
  const std::size_t at_highest = std::count(y.begin(), y.end(), *highest);
  if (at_lowest + at_highest == y.size()) return Events{*lowest, *highest - *lowest, true};
  if (*lowest == *highest || std::max(at_lowest, at_highest) < 0.3 * y.size()) return std::nullopt;

  const double floor = at_lowest > at_highest ? *lowest : *highest;
  Dispersion all, beside_floor;
  for (std::size_t i = 1; i < y.size(); ++i) {
    all.add(y[i - 1] - floor, y[i] - floor);
    if (y[i - 1] == floor || y[i] == floor) beside_floor.add(y[i - 1] - floor, y[i] - floor);
  }
  // A clipped sensor has far less noise than that where its signal is high.
  const double ratio = all.value() / beside_floor.value();
  if (!(ratio > 0.3 && ratio < 1.5)) return std::nullopt;
  return Events{floor, all.value(), false};
}

EventFit fit_events(const Events& events, Sample& sample, const Tilings& method, int threads) {
  // The dispersion was measured at the mean weight.
  double mean_weight = 0;
  for (Index i = 0; i < sample.size(); ++i) mean_weight += sample.weight_at(i) / sample.size();
  const double highest = events.binary ? 1 : kInfinity;
  for (double& y : sample.y) y = std::clamp((y - events.floor) / events.size, 0.0, highest);
  sample.find_range_of_y();
  sample.y_unit = 1;
  sample.weight_unit = 1 / mean_weight;
  const std::shared_ptr<Law> law =
      make_law(events.binary ? Noise(noise::Binomial{}) : noise::Poisson{}, sample);
  std::unique_ptr<FittedFunction> curve = fit_named(sample, law, method, threads).function;

  const std::size_t rows = sample.y.size();
  std::vector<double> sd(rows), doubt(rows), width(rows);
  std::vector<std::uint8_t> violated(rows);
  curve->estimate(sample.x, {sd, doubt, width, violated}, threads);
  const Variance variance = law->variance();
  const double mean = std::reduce(sd.begin(), sd.end()) / rows;
  double evidence = 0;  // that the rate varies, as a χ²
  for (const double f : sd) evidence += (f - mean) * (f - mean) * mean_weight / variance(mean);
  for (std::size_t i = 0; i < rows; ++i) {
    const double local = std::max(variance(sd[i]), variance.linear * doubt[i]);
    sd[i] = std::abs(events.size) * std::sqrt(evidence > 12 ? local : variance(mean));
  }
  return {std::make_unique<MovedCurve>(std::move(curve), events.floor, events.size), std::move(sd)};
}

}  // namespace locbayes::recognise
