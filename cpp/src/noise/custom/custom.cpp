// The caller's own density
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "noise/custom/peaks.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace custom {
namespace {

class CustomLaw : public Law {
 public:
  CustomLaw(const noise::Custom& given, const Sample& sample, double sd)
      : Law(sample),
        density_(given, sample.y_unit),
        peaks_(find_peaks(density_, sample, sd)),
        y_sd_(sd) {
    Sample of_peaks = sample;
    for (double& y : of_peaks.y) y = peaks_.likeliest(y);
    const double width = width_of_a_peak();
    scale_ = std::max({sample.size() > 1 ? residual_sd(of_peaks) : 0, width, sample.y_rounding()});
    const auto [lowest, highest] =
        std::minmax_element(peaks_.likeliest.y.begin(), peaks_.likeliest.y.end());
    widest_ = peaks_.additive && width > 0 ? 8 * width : 4 * (*highest - *lowest + scale_);
    scale_ = std::min(scale_, widest_);
    variance_ = {{0}, {scale_ * scale_}};
  }

  Noise parameters() const override { return density_.given(); }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  Variance variance() const override { return {y_sd_ * y_sd_}; }
  Range range() const override { return peaks_.range; }
  double scale() const override { return scale_; }
  bool needs_pilot() const override { return true; }

  double largest_scale() const override {
    return std::max(scale_, std::sqrt(*std::max_element(variance_.y.begin(), variance_.y.end())));
  }

  Values likeliest(Values y, Buffer<double>& storage) const override {
    storage.resize(y.size());
    std::transform(y.begin(), y.end(), storage.begin(), std::cref(peaks_.likeliest));
    return storage;
  }

  // At an edge, a few readings have large scores, and those must not pass for detail.
  ScoringPlan scoring_plan() const override {
    ScoringPlan plan = Law::scoring_plan();
    if (has_edge_) plan = {2, plan.variance_for_bands, 3};
    return plan;
  }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    density_(batch.y, batch.f, out);
  }

  void linearise(const Batch& batch, Span<double> reading, Span<double> precision) const override {
    const std::vector<double> below = shifted(batch, -1);
    const std::vector<double> above = shifted(batch, 1);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double f = inside(batch.f[i]);
      const double score = tilt(below[i], above[i], peaks_.likeliest(batch.y[i]) - f) / step(f);
      reading[i] = f + score * variance_(f);
      precision[i] = 1 / variance_(f);
    }
  }

  // Fisher's information is the mean slope of the score, among readings of about the same f.
  void refine(const Batch& batch, double /*spent*/) override {
    constexpr std::size_t kFewestInGroup = 48;
    constexpr std::size_t kMostGroups = 12;
    const std::array<std::vector<double>, 3> values{shifted(batch, -2), shifted(batch, 0),
                                                    shifted(batch, 2)};
    for (std::size_t i = 0; i < batch.size(); ++i) {
      has_edge_ = has_edge_ || (values[0][i] == -kInfinity) != (values[2][i] == -kInfinity);
    }
    std::vector<std::size_t> order(batch.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return batch.f[a] < batch.f[b]; });
    const std::size_t groups =
        peaks_.additive ? 1
                        : std::clamp<std::size_t>(order.size() / kFewestInGroup, 1, kMostGroups);
    Polyline next;
    for (std::size_t group = 0; group < groups; ++group) {
      const std::size_t first = order.size() * group / groups;
      const std::size_t last = order.size() * (group + 1) / groups;
      double centre = 0;
      double slope = 0;
      for (std::size_t k = first; k < last; ++k) {
        const std::size_t i = order[k];
        const double f = inside(batch.f[i]);
        const double toward = peaks_.likeliest(batch.y[i]) - f;
        slope +=
            (tilt(values[0][i], values[1][i], toward) - tilt(values[1][i], values[2][i], toward)) *
            variance_(f) / (2 * step(f) * step(f));
        centre += f;
      }
      centre /= last - first;
      if (!next.x.empty() && centre <= next.x.back()) continue;
      next.x.push_back(centre);
      next.y.push_back(std::min(variance_(centre) / std::clamp(slope / (last - first), 0.25, 64.0),
                                widest_ * widest_));
    }
    // The noise dies away at an end of f's range.
    const auto add_end = [&](double end, std::size_t place, std::size_t beside) {
      if (!std::isfinite(end)) return;
      const double variance = 1e-6 * next.y[beside];
      next.x.insert(next.x.begin() + place, end);
      next.y.insert(next.y.begin() + place, variance);
    };
    add_end(peaks_.range.high, next.x.size(), next.x.size() - 1);
    add_end(peaks_.range.low, 0, 0);
    variance_ = std::move(next);
  }

 private:
  // The slope of ln L between two values a step on either side of f, times that step. Unlike a
  // plain difference it is finite at an edge of the density, and its mean is 0 there too.
  static double tilt(double below, double above, double toward) {
    return below == -kInfinity && above == -kInfinity ? std::copysign(1.0, toward)
                                                      : std::tanh((above - below) / 2);
  }

  double inside(double f) const {
    const double margin = 1e-9 * scale_;
    return std::clamp(f, peaks_.range.low + margin, peaks_.range.high - margin);
  }

  double step(double f) const {
    return std::min(
        {0.15 * std::sqrt(variance_(f)), (f - peaks_.range.low) / 3, (peaks_.range.high - f) / 3});
  }

  std::vector<double> shifted(const Batch& batch, int steps) const {
    std::vector<double> f(batch.size());
    for (std::size_t i = 0; i < f.size(); ++i)
      f[i] = inside(batch.f[i]) + steps * step(inside(batch.f[i]));
    return density_(batch.y, f);
  }

  // Readings may show no noise at all, and the density still says how much there could be. This is
  // half the distance at which a middling reading's likelihood has fallen by e^(-1/2) on both
  // sides.
  double width_of_a_peak() const {
    const double y = peaks_.likeliest.x[peaks_.likeliest.x.size() / 2];
    const double peak = peaks_.likeliest(y);
    std::vector<double> f{peak};
    for (int k = -20; k <= 320; ++k)
      f.insert(f.end(), {peak - std::ldexp(y_sd_, k), peak + std::ldexp(y_sd_, k)});
    const std::vector<double> values = density_.at(y, f);
    for (std::size_t k = 1; k < f.size(); k += 2) {
      if (std::max(values[k], values[k + 1]) < values[0] - 0.5) return (f[k + 1] - peak) / 2;
    }
    return 0;
  }

  Density density_;
  Peaks peaks_;
  double y_sd_;
  bool has_edge_ = false;
  double scale_ = 0;
  double widest_ = 0;  // readings that fit the density badly must not spread it beyond this
  Polyline variance_;  // 1 / Fisher's information, by f
};

// Tiny readings were scaled up. If the density is far wider than they are, its width would
// overflow.
void restore_unit_if_flat(const noise::Custom& given, Sample& sample) {
  constexpr double kFar = 0x1p200;
  if (sample.y_unit >= 1 || !given.logpdf) return;
  const double y = sample.highest_y;
  const std::vector<double> values =
      Density(given, sample.y_unit).at(y, std::vector<double>{y, -kFar, kFar});
  if (values[0] == -kInfinity || std::max(values[1], values[2]) < values[0] - 0.5) return;
  for (double& reading : sample.y) reading *= sample.y_unit;
  sample.lowest_y *= sample.y_unit;
  sample.highest_y *= sample.y_unit;
  sample.y_unit = 1;
}

}  // namespace
}  // namespace custom

RowRules row_rules(const noise::Custom& noise) {
  RowRules rules{"custom", Support::kAny};
  rules.adjust = [&noise](Sample& sample) { custom::restore_unit_if_flat(noise, sample); };
  return rules;
}

std::unique_ptr<Law> fit_law(const noise::Custom& noise, const Sample& sample) {
  require(static_cast<bool>(noise.logpdf), "logpdf is empty: give a function of y and f");
  const double sd = sample.size() > 1 ? residual_sd(sample) : sample.y_rounding();
  return std::make_unique<custom::CustomLaw>(noise, sample, sd);
}

}  // namespace locbayes
