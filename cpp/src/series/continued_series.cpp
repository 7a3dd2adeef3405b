// f = (T(edge) ⊕ change of the model's trend since the edge) ⊕ cycles, where ⊕ is a sum or, under
// the logarithm, a product. The errors of the parts are taken for independent.
#include "series/continued_series.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "fit/curve_errors.hpp"
#include "support/normal.hpp"
#include "support/quantile.hpp"

namespace locbayes::series {
namespace {

using structural::MeansAndVariances;
using structural::StructuralFit;
using structural::Terms;

class ContinuedSeries final : public SeriesFunction {
 public:
  ContinuedSeries(FittedTrend trend, const Range& bounds, bool has_cycles,
                  std::function<Continuation()> make, int threads)
      : SeriesFunction(bounds),
        trend_(std::move(trend)),
        inner_(*trend_.fitted.function),
        first_(trend_.sample->x.front()),
        last_(trend_.sample->x.back()),
        has_cycles_(has_cycles),
        make_(std::move(make)),
        threads_(threads) {}

  Method method() const override { return inner_.method(); }

  void remember(const Queries& inputs, const Estimates& results) override {
    if (is_plain(inputs.x())) trend_.fitted.function->remember(inputs, results);
  }

  bool estimate_values(Values x, Span<double> out, int threads) const override {
    return is_plain(x) && inner_.estimate_values(x, out, threads);
  }

  void estimate(Values x, const Estimates& out, int threads) const override {
    if (is_plain(x)) return inner_.estimate(x, out, threads);
    inner_.estimate(inside(x), out, threads);
    const auto [shift, variance] = addition(x, Terms::kAllCycles);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double gain = multiplies() ? growth(shift[i]) / trend_.factor : 1;
      out.value[i] = combine(out.value[i], shift[i]);
      out.sd[i] = std::min(
          std::hypot(gain * out.sd[i], std::sqrt(variance[i]) * (multiplies() ? out.value[i] : 1)),
          1e300);
    }
    hold_in(out.value);
  }

  Buffer<double> partial_sum(Values x, std::size_t cycles) const override {
    Buffer<double> sum = trend_at(inside(x));
    if (is_plain(x)) return sum;
    const Buffer<double> shift = addition(x, (1U << cycles) - 1).mean;
    for (std::size_t i = 0; i < x.size(); ++i) sum[i] = combine(sum[i], shift[i]);
    hold_in(sum);
    return sum;
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    if (is_plain(x)) return inner_.interval(x, level, low, high, threads);
    const std::vector<double> held = inside(x);
    inner_.interval(held, level, low, high, threads);
    const Buffer<double> trend = trend_at(held);
    const auto [shift, variance] = addition(x, Terms::kAllCycles);
    const double z = -normal::quantile((1 - level) / 2);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double f = combine(trend[i], shift[i]);
      const double reach = z * std::sqrt(variance[i]);
      // Above, the two errors multiply each other.
      const double base = multiplies() ? std::max(trend[i], (trend[i] + high[i]) / 4) : trend[i];
      low[i] =
          f - std::hypot(f - combine(low[i], shift[i]), f - combine(trend[i], shift[i] - reach));
      high[i] = f + std::hypot(f - combine(high[i], shift[i]), f - combine(base, shift[i] + reach));
    }
    hold_in(low);
    hold_in(high);
  }

  void derivative(Values x, int order, Span<double> out, int threads) const override {
    const std::vector<double> held = inside(x);
    inner_.derivative(held, order, out, threads);
    for (std::size_t i = 0; i < x.size(); ++i) out[i] = held[i] == x[i] ? out[i] : 0;
    if (is_plain(x) || order > 3) return;
    std::vector<Derivatives> added(x.size());
    for (int k = 0; k <= order; ++k) {
      const Buffer<double> mean = addition(x, Terms::kAllCycles, k).mean;
      for (std::size_t i = 0; i < x.size(); ++i)
        added[i][k] = k == 0 && multiplies() ? std::log(growth(mean[i])) : mean[i];
    }
    if (!multiplies()) {
      for (std::size_t i = 0; i < x.size(); ++i) out[i] += added[i][order];
      return;
    }
    // Leibniz's rule
    for (Derivatives& factor : added) factor = undo_link(Link::kLog, factor);
    for (std::size_t i = 0; i < x.size(); ++i) out[i] *= added[i][0] / trend_.factor;
    Buffer<double> own = trend_at(held);
    for (int k = 0; k < order; ++k) {
      if (k > 0) inner_.derivative(held, k, own, threads);
      for (std::size_t i = 0; i < x.size(); ++i) {
        if (k == 0 || held[i] == x[i])
          out[i] += (k == 0 ? 1 : order) * own[i] * added[i][order - k] / trend_.factor;
      }
    }
  }

  std::vector<double> derivative_sd(Values x, int order) const override {
    const std::vector<double> held = inside(x);
    std::vector<double> sd = errors().derivative_sd(held, order);
    if (is_plain(x)) return sd;
    const Buffer<double> shift = addition(x, Terms::kAllCycles).mean;
    const auto [slope, variance] = addition(x, Terms::kAllCycles, order);
    Buffer<double> f(x.size()), f_sd(x.size()), width(x.size());
    Buffer<std::uint8_t> violated(x.size());
    estimate(x, {f, f_sd, width, violated}, threads_);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double own = held[i] == x[i] ? sd[i] : 0;
      sd[i] = multiplies() ? std::hypot(combine(own, shift[i]), std::sqrt(variance[i]) * f[i],
                                        slope[i] * f_sd[i])
                           : std::hypot(own, std::sqrt(variance[i]));
    }
    return sd;
  }

  // The crossings of the two parts add up.
  double pointwise_level(double level) const override {
    const double own = errors().pointwise_level(level);
    if (!has_cycles_) return own;
    return 1 - 1 / (1 / (1 - own) +
                    1 / (1 - tube_level(level, tube_length(*model(), structural::kCycles))));
  }

  std::vector<double> draws(Values x, std::size_t count, std::uint64_t seed) const override {
    const std::vector<double> held = inside(x);
    std::vector<double> curves = errors().draws(held, count, seed);
    if (is_plain(x)) return curves;
    const Buffer<double> shift = addition(x, Terms::kAllCycles).mean;
    std::vector<double> error(curves.size());
    if (has_cycles_) error = model()->draw_errors(x, structural::kCycles, count, ~seed);
    if (model() != nullptr && (x.front() < first_ || x.back() > last_)) {
      const OuterPoints outer(x, first_, last_);
      const std::vector<double> trend =
          model()->draw_errors(outer.x, structural::kTrend, count, ~seed);
      for (std::size_t draw = 0; draw < count; ++draw) {
        const double* own = &trend[draw * outer.x.size()];
        outer.visit([&](std::size_t i, std::size_t place, std::size_t edge) {
          error[draw * x.size() + i] += own[place] - own[edge];
        });
      }
    }
    for (std::size_t i = 0; i < curves.size(); ++i)
      curves[i] = combine(curves[i], shift[i % x.size()] + error[i]);
    hold_in(curves);
    return curves;
  }

  std::vector<double> coefficients(Values x, int threads) const override {
    return inner_.coefficients(inside(x), threads);
  }

  std::vector<Jump> jumps() const override {
    std::vector<Jump> found = inner_.jumps();
    for (Jump& jump : found) jump.size /= trend_.factor;
    return found;
  }

 private:
  /// The points before the data, both edges, and the points after
  struct OuterPoints {
    OuterPoints(Values all, double first, double last)
        : before(std::lower_bound(all.begin(), all.end(), first) - all.begin()),
          after(std::upper_bound(all.begin(), all.end(), last) - all.begin()),
          x(all.begin(), all.begin() + before) {
      x.insert(x.end(), {first, last});
      x.insert(x.end(), all.begin() + after, all.end());
    }

    /// With each one's place among all the points, its place here, and that of its edge
    template <class Visit>
    void visit(Visit with) const {
      for (std::size_t k = 0; k < before; ++k) with(k, k, before);
      for (std::size_t k = before + 2; k < x.size(); ++k)
        with(after + k - before - 2, k, before + 1);
    }

    std::size_t before, after;
    std::vector<double> x;
  };

  // The work is done outside the lock, where a Watch may call anything.
  const Continuation& continuation() const {
    std::unique_lock lock(mutex_);
    if (continuation_) return *continuation_;
    lock.unlock();
    Continuation made = make_();
    lock.lock();
    return continuation_ ? *continuation_ : continuation_.emplace(std::move(made));
  }

  const StructuralFit* model() const { return continuation().fit.get(); }
  const StructuralFit* cycle_model() const override { return has_cycles_ ? model() : nullptr; }
  const StructuralFit* reading_model() const override {
    return continuation().guides_readings ? model() : nullptr;
  }
  CurveErrors errors() const { return {inner_, *trend_.sample, trend_.fitted.noise, threads_}; }

  bool is_plain(Values x) const {
    return x.empty() || (!has_cycles_ && x.front() >= first_ && x.back() <= last_);
  }
  // The model has been asked for by now, so no lock is needed.
  bool multiplies() const {
    return continuation_ && continuation_->fit && continuation_->fit->link() == Link::kLog;
  }

  // Past a factor of twenty, exponential growth turns linear.
  static double growth(double shift) {
    return shift < 3 ? std::exp(shift) : std::exp(3.0) * (shift - 2);
  }
  double combine(double trend, double shift) const {
    return multiplies() ? trend / trend_.factor * growth(shift) : trend + shift;
  }

  std::vector<double> inside(Values x) const {
    std::vector<double> held(x.begin(), x.end());
    for (double& value : held) value = std::clamp(value, first_, last_);
    return held;
  }

  Buffer<double> trend_at(Values held) const {
    Buffer<double> f(held.size());
    if (inner_.estimate_values(held, f, threads_)) return f;
    Buffer<double> sd(held.size()), width(held.size());
    Buffer<std::uint8_t> violated(held.size());
    inner_.estimate(held, {f, sd, width, violated}, threads_);
    return f;
  }

  /// The model's trend less the curve's at an edge, or their ratio, and the window there
  struct EdgeGap {
    double size, width;
  };

  // They are relative to the median gap, since the model's f may not be the law's.
  std::array<EdgeGap, 2> edge_gaps() const {
    constexpr std::size_t kPoints = 33;
    const Values all = trend_.sample->x;
    Buffer<double> x(kPoints), f(kPoints), sd(kPoints), width(kPoints);
    for (std::size_t k = 0; k < kPoints; ++k) x[k] = all[k * (all.size() - 1) / (kPoints - 1)];
    Buffer<std::uint8_t> violated(kPoints);
    inner_.estimate(x, {f, sd, width, violated}, 1);
    Buffer<double> own = model()->at(x, structural::kTrend).mean;
    for (std::size_t k = 0; k < kPoints; ++k)
      own[k] -= multiplies() ? std::log(std::max(f[k], 1e-3 * std::exp(own[k]) + 1e-300)) : f[k];
    std::vector<double> sorted(own.begin(), own.end());
    const double usual = select_median(sorted);
    const auto gap = [&](std::size_t k) -> EdgeGap {
      return {multiplies() ? std::exp(simd::clamp(own[k] - usual, -7.0, 7.0)) : own[k] - usual,
              std::max(width[k], model()->trial().model.step)};
    };
    return {gap(0), gap(kPoints - 1)};
  }

  // What the curve has at its edge and the model has not is passing detail. It fades over a window.
  double closing(const EdgeGap& gap, double distance, int order) const {
    const double left = std::exp(-std::abs(distance) / gap.width);
    const double pace = std::copysign(left / gap.width, distance);
    const double ratio = left + (1 - left) * gap.size;
    if (order == 0) return multiplies() ? std::log(ratio) : (1 - left) * gap.size;
    return order > 1 ? 0 : pace * (multiplies() ? (gap.size - 1) / ratio : gap.size);
  }

  // What the model adds to the trend at the nearest x within the data, on the link's scale
  MeansAndVariances addition(Values x, unsigned cycles, int order = 0) const {
    MeansAndVariances sum{Buffer<double>(x.size(), 0), Buffer<double>(x.size(), 0)};
    if (has_cycles_ && cycles != 0) sum = model()->at(x, {false, cycles, false, order});
    if (model() == nullptr || (x.front() >= first_ && x.back() <= last_)) return sum;
    const OuterPoints outer(x, first_, last_);
    const MeansAndVariances trend = model()->at(outer.x, {true, 0, false, order});
    const std::array gaps = edge_gaps();
    outer.visit([&](std::size_t i, std::size_t place, std::size_t edge) {
      sum.mean[i] += trend.mean[place] - (order == 0 ? trend.mean[edge] : 0) +
                     closing(gaps[x[i] > last_ ? 1 : 0], x[i] - outer.x[edge], order);
      sum.variance[i] +=
          std::max(trend.variance[place] - (order == 0 ? trend.variance[edge] : 0), 0.0);
    });
    return sum;
  }

  FittedTrend trend_;
  const FittedFunction& inner_;
  double first_, last_;
  bool has_cycles_;
  std::function<Continuation()> make_;
  int threads_;
  mutable std::mutex mutex_;
  mutable std::optional<Continuation> continuation_;
};

}  // namespace

std::unique_ptr<SeriesFunction> continued_series(FittedTrend trend, const Range& bounds,
                                                 bool has_cycles,
                                                 std::function<Continuation()> continuation,
                                                 int threads) {
  return std::make_unique<ContinuedSeries>(std::move(trend), bounds, has_cycles,
                                           std::move(continuation), threads);
}

}  // namespace locbayes::series
