#include "fit/curve_errors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fit/error_tuning.hpp"
#include "fit/error_warp.hpp"
#include "fit/smooth_process.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

constexpr double kPi = 3.141592653589793;

// P(|Z| < z), kept below 1 so that a band can be asked for
double central_probability(double z) { return std::min(1 - 2 * normal::cdf(-z), 1 - 0x1p-52); }

// Z leaves ±z at the rate exp(-z² / 2) / π, by Rice's formula, and about as a Poisson process does:
// level = P(|Z| < z) exp(-length exp(-z² / 2) / π).
double tube_quantile(double level, double length) {
  double low = 0;
  double high = 10;
  for (int step = 0; step < 52; ++step) {
    const double z = (low + high) / 2;
    const double held = central_probability(z) * std::exp(-length * std::exp(-z * z / 2) / kPi);
    (held < level ? low : high) = z;
  }
  return high;
}

// The quantiles of f at some points, by their normal scores. They come from the curve's own bands,
// and so keep to its link and its bounds.
class Quantiles {
 public:
  Quantiles(const FittedFunction& function, Values x, int threads) {
    table_[kSteps] = CurveAtPoints(function, x, threads).f;
    for (int k = 1; k <= kSteps; ++k) {
      table_[kSteps - k].resize(x.size());
      table_[kSteps + k].resize(x.size());
      function.interval(x, central_probability(k * kStep), table_[kSteps - k], table_[kSteps + k],
                        threads);
    }
  }

  double operator()(std::size_t point, double z) const {
    const double place = std::clamp(z / kStep + kSteps, 0.0, 2.0 * kSteps);
    const int below = std::min(static_cast<int>(place), 2 * kSteps - 1);
    const double low = table_[below][point];
    return low + (place - below) * (table_[below + 1][point] - low);
  }

 private:
  static constexpr int kSteps = 9;
  static constexpr double kStep = 0.5;

  std::array<Buffer<double>, 2 * kSteps + 1> table_;
};

// Σ (2j + 1) Pⱼ⁽ᵏ⁾(t)² up to the degree, with Legendre's polynomials. The variance of the k-th
// derivative of a least-squares polynomial on [-1, 1] is in proportion to it.
double legendre_variance(int degree, int order, double t) {
  // (j + 1) Pⱼ₊₁⁽ᵏ⁾ = (2j + 1) (t Pⱼ⁽ᵏ⁾ + k Pⱼ⁽ᵏ⁻¹⁾) - j Pⱼ₋₁⁽ᵏ⁾
  std::array<double, kMaxDegree + 1> before{}, current{1}, next{};
  double sum = 0;
  for (int j = 0; j <= degree; ++j) {
    sum += (2 * j + 1) * current[order] * current[order];
    for (int k = 0; k <= order; ++k) {
      const double product = t * current[k] + (k > 0 ? k * current[k - 1] : 0);
      next[k] = ((2 * j + 1) * product - j * before[k]) / (j + 1);
    }
    before = current;
    current = next;
  }
  return sum;
}

// sd / length^order, which stays finite, and leaves room for a quantile's factor.
double per_length(double sd, double length, int order) {
  for (int k = 0; k < order && sd > 0; ++k) sd /= length;
  return std::min(sd, std::numeric_limits<double>::max() / 64);
}

bool is_lepski(const FittedFunction& function) {
  return std::holds_alternative<Lepski>(function.method());
}

double tail_factor(const FittedFunction& function, const NoiseEstimate& noise) {
  if (is_lepski(function)) return error_tuning::kLepskiFactor;
  if (noise.law->edge()) return error_tuning::kSharpEdgeFactor;
  return noise.findings.correlation > 0 ? error_tuning::kCorrelatedFactor : 1;
}

}  // namespace

double tube_level(double level, double length) {
  return central_probability(tube_quantile(level, length));
}

CurveErrors::CurveErrors(const FittedFunction& function, const Sample& sample,
                         const NoiseEstimate& noise, int threads)
    : function_(function), sample_(sample), noise_(noise), threads_(threads) {
  require(sample.dimensions == 1, "draws, derivative bands and simultaneous bands are for curves ",
          "only, and x has ", sample.dimensions, " columns");
}

std::vector<double> CurveErrors::draws(Values x, std::size_t count, std::uint64_t seed) const {
  constexpr std::size_t kBlock = 4096;
  std::vector<double> curves;
  require(x.empty() || count <= curves.max_size() / x.size(), "too many draws: ", count);
  curves.resize(count * x.size());
  const ErrorWarp warp(function_, sample_, SmoothProcess::kRange, threads_);
  for (std::size_t first = 0; first < x.size(); first += kBlock) {
    const Values block = x.subspan(first, std::min(kBlock, x.size() - first));
    std::vector<double> u(block.size());
    for (std::size_t i = 0; i < u.size(); ++i) u[i] = warp.at(block[i]).u;
    const SmoothProcess process(u);
    const Quantiles quantile(function_, block, threads_);
    for (std::size_t path = 0; path < count; ++path) {
      checkpoint();
      const Span<double> curve(&curves[path * x.size() + first], block.size());
      process.read(seed, path, curve);
      for (std::size_t i = 0; i < curve.size(); ++i) curve[i] = quantile(i, curve[i]);
    }
  }
  return curves;
}

std::vector<double> CurveErrors::derivative_sd(Values x, int order) const {
  const std::optional<int> degree = window_degree(function_.method());
  const int highest = degree.value_or(kMaxDegree);
  require(order >= 0 && order <= highest, "derivative must be between 0 and ", highest,
          " for this fit, got ", order);
  const CurveAtPoints curve(function_, x, threads_);
  std::vector<double> sd(curve.sd.begin(), curve.sd.end());
  if (order == 0) return sd;
  if (degree) {
    in_chunks(x.size(), threads_, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        const double left = std::min(curve.bandwidth[i] / 2, x[i] - sample_.x.front());
        const double right = std::min(curve.bandwidth[i] / 2, sample_.x.back() - x[i]);
        const double t = (left - right) / (left + right);
        const double ratio =
            legendre_variance(*degree, order, t) / legendre_variance(*degree, 0, t);
        sd[i] = per_length(sd[i] * std::sqrt(ratio), (left + right) / 2, order);
      }
    });
    return sd;
  }
  // Under the correlation exp(-u² / 2), the k-th derivative has the variance (2k - 1)!!.
  double factor = order == 1 && is_lepski(function_) ? error_tuning::kLepskiFactor : 1;
  for (int k = 2; k <= order; ++k) factor *= error_tuning::kOrderFactor * std::sqrt(2 * k - 1);
  const ErrorWarp warp(function_, sample_, 0, threads_);
  in_chunks(x.size(), threads_, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      const ErrorWarp::WarpPlace place = warp.at(x[i]);
      sd[i] = per_length(sd[i] * factor * place.end_factor, place.length, order);
    }
  });
  return sd;
}

double CurveErrors::pointwise_level(double level) const {
  require_level(level);
  // A fresh start after a jump is as likely to leave the band as √(2π) / z more of length, and z is
  // about 3.
  constexpr double kLengthPerJump = 0.8;
  const ErrorWarp warp(function_, sample_, kLengthPerJump, threads_);
  if (!window_degree(function_.method())) {
    return central_probability(tail_factor(function_, noise_) * tube_quantile(level, warp.total()));
  }
  // Readings enter a window abruptly, so its error is also rough. By Pickands' theorem that adds
  // the length √(2π) z for each window.
  constexpr double kLengthPerWindow = 8;
  return tube_level(level, warp.total() + kLengthPerWindow * warp.windows());
}

}  // namespace locbayes
