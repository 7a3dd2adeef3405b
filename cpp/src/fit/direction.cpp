#include "fit/direction.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace locbayes {
namespace {

std::vector<double> negated_backward(Values x) {
  std::vector<double> mirror(x.size());
  std::transform(x.begin(), x.end(), mirror.rbegin(), std::negate<>());
  return mirror;
}

template <class T>
void reverse(Span<T> values) {
  std::reverse(values.begin(), values.end());
}

class MirroredFunction final : public FittedFunction {
 public:
  explicit MirroredFunction(std::unique_ptr<FittedFunction> inner) : inner_(std::move(inner)) {}

  Method method() const override { return inner_->method(); }

  void estimate(Values x, const Estimates& out, int threads) const override {
    inner_->estimate(negated_backward(x), out, threads);
    for (const Span<double> values : {out.value, out.sd, out.bandwidth}) reverse(values);
    reverse(out.violated);
  }

  bool estimate_values(Values x, Span<double> out, int threads) const override {
    const bool is_written = inner_->estimate_values(negated_backward(x), out, threads);
    if (is_written) reverse(out);
    return is_written;
  }

  void derivative(Values x, int order, Span<double> out, int threads) const override {
    inner_->derivative(negated_backward(x), order, out, threads);
    reverse(out);
    if (order % 2 == 1) std::transform(out.begin(), out.end(), out.begin(), std::negate<>());
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    inner_->interval(negated_backward(x), level, low, high, threads);
    reverse(low);
    reverse(high);
  }

  // Tilings refuses them.
  std::vector<double> coefficients(Values x, int threads) const override {
    return inner_->coefficients(x, threads);
  }

  std::vector<Jump> jumps() const override {
    std::vector<Jump> found = inner_->jumps();
    std::reverse(found.begin(), found.end());
    for (Jump& jump : found) jump = {-jump.location, -jump.size, jump.probability};
    return found;
  }

 private:
  std::unique_ptr<FittedFunction> inner_;
};

class MirroredVariance final : public LocalVariance {
 public:
  explicit MirroredVariance(std::shared_ptr<const LocalVariance> inner)
      : inner_(std::move(inner)) {}

  std::vector<double> factor(Values x, Values f, Values f_sd) const override {
    std::vector<double> mirror(x.size());
    std::transform(x.begin(), x.end(), mirror.begin(), std::negate<>());
    return inner_->factor(mirror, f, f_sd);
  }

 private:
  std::shared_ptr<const LocalVariance> inner_;
};

}  // namespace

// The readings should stray farther from their mean toward the end. That does not depend on the
// units or the sign of y, and one more reading seldom changes it.
bool runs_backward(const Sample& sample) {
  constexpr Index kMostRows = 10'000;
  if (sample.dimensions > 1 || sample.size() > kMostRows) return false;
  const double mean = std::reduce(sample.y.begin(), sample.y.end()) / sample.size();
  double tilt = 0;
  double size = 0;
  for (Index first = 0, last = 0; first < sample.size(); first = last) {
    last = sample.end_of_tie(first);
    for (Index i = first; i < last; ++i) {
      tilt += (first + last - sample.size()) * std::abs(sample.y[i] - mean);
      size += std::abs(sample.y[i] - mean);
    }
  }
  return tilt < -1e-7 * size * sample.size();  // Rounding must not decide for symmetric data.
}

Sample mirrored(const Sample& sample) {
  Sample mirror = sample;
  mirror.rows.resize(sample.size());
  for (Index first = 0, last = 0; first < sample.size(); first = last) {
    last = sample.end_of_tie(first);
    for (Index i = first, row = sample.size() - last; i < last; ++i, ++row) {
      mirror.rows[row] = sample.caller_row(i);
      mirror.x[row] = -sample.x[i];
      mirror.y[row] = sample.y[i];
      if (!sample.weight.empty()) mirror.weight[row] = sample.weight[i];
      if (!sample.site.empty()) mirror.site[row] = sample.site.back() - sample.site[i];
    }
  }
  return mirror;
}

Fitted mirrored_back(Fitted fitted, const Sample& mirrored) {
  NoiseEstimate& noise = fitted.noise;
  for (std::size_t& row : noise.findings.outliers) {
    const auto [first, last] =
        std::equal_range(mirrored.x.begin(), mirrored.x.end(), mirrored.x[row]);
    row += (mirrored.x.end() - last) - (first - mirrored.x.begin());
  }
  if (noise.local_variance)
    noise.local_variance = std::make_shared<MirroredVariance>(noise.local_variance);
  fitted.function = std::make_unique<MirroredFunction>(std::move(fitted.function));
  return fitted;
}

}  // namespace locbayes
