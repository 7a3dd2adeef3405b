#include "fit/rescaled_function.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace locbayes {
namespace {

class RescaledFunction final : public FittedFunction {
 public:
  RescaledFunction(std::unique_ptr<FittedFunction> inner, const Rescaling& rescaling,
                   const Sample& rows)
      : inner_(std::move(inner)),
        rescaling_(rescaling),
        dimensions_(rows.dimensions),
        rounding_(1e-9 * std::abs(rescaling.unit) * (rows.highest_y - rows.lowest_y)) {
    for (int k = 0; k < rows.dimensions; ++k)
      box_.push_back(rows.table ? Range{} : Range{rows.lowest(k), rows.highest(k)});
  }

  Method method() const override { return inner_->method(); }

  void estimate(Values x, const Estimates& out, int threads) const override {
    Buffer<double> storage;
    inner_->estimate(inside(x, storage), out, threads);
    rescale(out.value);
    for (double& sd : out.sd) sd *= std::abs(rescaling_.unit);
  }

  bool estimate_values(Values x, Span<double> out, int threads) const override {
    Buffer<double> storage;
    if (!inner_->estimate_values(inside(x, storage), out, threads)) return false;
    rescale(out);
    return true;
  }

  void derivative(Values x, int order, Span<double> out, int threads) const override {
    Buffer<double> storage;
    const Values held = inside(x, storage);
    inner_->derivative(held, order, out, threads);
    for (std::size_t i = 0; i < x.size(); ++i) out[i] *= held[i] == x[i] ? rescaling_.unit : 0;
    const auto [origin, unit, bounds] = rescaling_;
    if (bounds.low == -kInfinity && bounds.high == kInfinity) return;
    const std::size_t count = x.size() / dimensions_;
    Buffer<double> f(count), sd(count), width(x.size());
    Buffer<std::uint8_t> violated(count);
    inner_->estimate(held, {f, sd, width, violated}, threads);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double level = origin + unit * f[i / dimensions_];
      if (std::max(bounds.low - level, level - bounds.high) > rounding_) out[i] = 0;
    }
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    Buffer<double> storage;
    if (rescaling_.unit < 0) std::swap(low, high);
    inner_->interval(inside(x, storage), level, low, high, threads);
    rescale(low);
    rescale(high);
  }

  // Only the local methods have them, and their values are not rescaled.
  std::vector<double> coefficients(Values x, int threads) const override {
    Buffer<double> storage;
    return inner_->coefficients(inside(x, storage), threads);
  }

  std::vector<Jump> jumps() const override {
    std::vector<Jump> found = inner_->jumps();
    for (Jump& jump : found) jump.size *= rescaling_.unit;
    return found;
  }

 private:
  Values inside(Values x, Buffer<double>& storage) const {
    if (x.empty() || (dimensions_ == 1 && x[0] >= box_[0].low && x[x.size() - 1] <= box_[0].high))
      return x;
    storage.assign(x.begin(), x.end());
    for (std::size_t i = 0; i < x.size(); ++i)
      storage[i] = std::clamp(x[i], box_[i % dimensions_].low, box_[i % dimensions_].high);
    return storage;
  }

  void rescale(Span<double> values) const {
    const auto [origin, unit, bounds] = rescaling_;
    for (double& value : values)
      value = simd::clamp(origin + unit * value, bounds.low, bounds.high);
  }

  std::unique_ptr<FittedFunction> inner_;
  Rescaling rescaling_;
  std::size_t dimensions_;
  double rounding_;  // of f
  std::vector<Range> box_;
};

}  // namespace

std::unique_ptr<FittedFunction> rescaled(std::unique_ptr<FittedFunction> inner,
                                         const Rescaling& rescaling, const Sample& rows) {
  return std::make_unique<RescaledFunction>(std::move(inner), rescaling, rows);
}

}  // namespace locbayes
