#include "series/structural_series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/curve_errors.hpp"
#include "noise/registry.hpp"
#include "support/normal.hpp"

namespace locbayes::series {
namespace {

using structural::kCurve;
using structural::StructuralFit;

double slope_of_f(Link link, double f) {
  return link == Link::kIdentity ? 1 : f * (link == Link::kLogit ? 1 - f : 1);
}

class StructuralSeries final : public SeriesFunction {
 public:
  StructuralSeries(std::shared_ptr<const StructuralFit> fit, const Range& bounds,
                   const Tilings& method)
      : SeriesFunction(bounds), fit_(std::move(fit)), method_(method) {}

  Method method() const override { return method_; }

  // The window is that of a mean which would be as precise.
  void estimate(Values x, const Estimates& out, int /*threads*/) const override {
    auto [mean, variance] = fit_->at(x, kCurve);
    undo(*fit_, mean);
    const structural::Model& model = fit_->trial().model;
    const double noise =
        std::pow(fit_->trial().spread, 2) * (model.white + model.counting + model.shared);
    for (std::size_t i = 0; i < x.size(); ++i) {
      out.value[i] = mean[i];
      out.sd[i] = std::min(std::sqrt(variance[i]) * slope_of_f(fit_->link(), mean[i]), 1e300);
      out.bandwidth[i] = model.step * std::clamp(noise / (variance[i] + 1e-300), 1.0, model.steps);
      out.violated[i] = 0;
    }
  }

  Buffer<double> partial_sum(Values x, std::size_t cycles) const override {
    Buffer<double> sum = fit_->at(x, {true, (1U << cycles) - 1}).mean;
    undo(*fit_, sum);
    return sum;
  }

  void derivative(Values x, int order, Span<double> out, int /*threads*/) const override {
    require(order <= 3, "derivative must be at most 3 under Tilings, got ", order,
            ": use Lepski or Window with a higher degree");
    const std::vector<Derivatives> g = fit_->derivatives(x, kCurve, order);
    for (std::size_t i = 0; i < x.size(); ++i) out[i] = undo_link(fit_->link(), g[i])[order];
  }

  std::vector<double> derivative_sd(Values x, int order) const override {
    const Buffer<double> f = partial_sum(x, periods().size());
    const Buffer<double> variance = fit_->at(x, {true, kCurve.cycles, false, order}).variance;
    std::vector<double> sd(x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
      sd[i] = std::sqrt(variance[i]) * slope_of_f(fit_->link(), f[i]);
    return sd;
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int /*threads*/) const override {
    const auto [mean, variance] = fit_->at(x, kCurve);
    const double z = -normal::quantile((1 - level) / 2);
    for (std::size_t i = 0; i < x.size(); ++i) {
      low[i] = mean[i] - z * std::sqrt(variance[i]);
      high[i] = mean[i] + z * std::sqrt(variance[i]);
    }
    undo(*fit_, low);
    undo(*fit_, high);
  }

  double pointwise_level(double level) const override {
    return tube_level(level, tube_length(*fit_, kCurve));
  }

  std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed) const override {
    const Buffer<double> mean = fit_->at(x, kCurve).mean;
    std::vector<double> curves = fit_->draw_errors(x, kCurve, count, seed);
    for (std::size_t i = 0; i < curves.size(); ++i) curves[i] += mean[i % x.size()];
    undo(*fit_, curves);
    return curves;
  }

  std::vector<double> coefficients(Values /*x*/, int /*threads*/) const override {
    refuse(
        "coefficients need one window for each point: use predict with a derivative, or fit with "
        "Window, Minimax or Lepski");
  }

  std::vector<Jump> jumps() const override {
    std::vector<Jump> found = fit_->jumps();
    std::vector<double> places;
    for (const structural::Observation& row : fit_->trial().rows) {
      if (row.jump > 0) places.push_back(row.x);
    }
    const Buffer<double> after = fit_->at(places, structural::kTrend).mean;
    for (std::size_t k = 0; k < found.size(); ++k) {
      std::array ends{after[k] - found[k].size, after[k]};
      undo(*fit_, ends);
      found[k].size = ends[1] - ends[0];
    }
    return found;
  }

 private:
  const StructuralFit* cycle_model() const override { return fit_.get(); }
  const StructuralFit* reading_model() const override { return fit_.get(); }

  std::shared_ptr<const StructuralFit> fit_;
  Tilings method_;
};

class StructuralVariance final : public LocalVariance {
 public:
  StructuralVariance(std::shared_ptr<const StructuralFit> fit, double unit)
      : fit_(std::move(fit)), unit_(unit) {}

  std::vector<double> factor(Values x, Values f, Values /*f_sd*/) const override {
    std::vector<double> factor(x.size());
    const structural::Model& model = fit_->trial().model;
    const double counting = model.counting / (model.white + model.shared);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double slope = slope_of_f(fit_->link(), f[i]) / unit_;
      factor[i] = slope * (slope * fit_->volatility_at(x[i]) + counting);
    }
    return factor;
  }

 private:
  std::shared_ptr<const StructuralFit> fit_;
  double unit_;
};

}  // namespace

FittedSeries structural_series(std::shared_ptr<const StructuralFit> fit, const Sample& rows,
                               const Range& bounds, const Tilings& method) {
  constexpr double kLeastCorrelation = 0.15;
  const structural::ModelTrial& trial = fit->trial();
  const structural::Model& model = trial.model;
  NoiseEstimate noise{nullptr, {}, nullptr, bounds};
  NoiseFindings& findings = noise.findings;

  const double unit = fit->link() == Link::kLog ? std::exp(trial.centre) : 1;
  const std::shared_ptr<Law> law = make_law(noise::Gaussian{}, rows);
  law->refine_scale(unit * trial.spread *
                    std::sqrt((model.white + model.shared) * trial.usual_weight));
  noise.law = law;

  Range sizes{kInfinity, 0};
  for (std::size_t i = 0; i < trial.rows.size(); ++i) {
    const structural::Observation& row = trial.rows[i];
    if (row.outlier > 0) {
      findings.outliers.push_back(i);
      continue;
    }
    const double size = std::sqrt(row.volatility * (model.white + model.shared) +
                                  model.counting * trial.counting_factor(row.y)) *
                        slope_of_f(fit->link(), rows.y[i]);
    sizes = {std::min(sizes.low, size), std::max(sizes.high, size)};
  }
  if (sizes.high > sizes.low && sizes.low > 0) {
    noise.local_variance = std::make_shared<StructuralVariance>(fit, unit);
    findings.size_ratio = sizes.high / sizes.low;
    findings.follows_level = fit->link() == Link::kLog;
  }
  const double correlation = std::exp(-model.shared_rate - model.least_shared_rate) * model.shared /
                             (model.white + model.counting + model.shared);
  if (correlation > kLeastCorrelation) findings.correlation = correlation;
  return {std::move(noise), std::make_unique<StructuralSeries>(std::move(fit), bounds, method)};
}

}  // namespace locbayes::series
