// The residuals are a mixture of the tail and of outliers, whose logarithms are spread evenly. The
// likeliest division puts the k largest among the outliers, and is found for each length in turn.
#include "fit/auto/tail_shape.hpp"

#include <algorithm>
#include <array>

#include "fit/auto/tuning.hpp"
#include "locbayes/span.hpp"
#include "support/quantile.hpp"

namespace locbayes::automatic {
namespace {

constexpr std::array kLengths{0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3};
constexpr double kOutlierRange = 6;  // of their logarithms
constexpr double kMedianScore = 0.6745;
// Most readings at one value would leave the rest no room.
constexpr double kLeastScale = 0.3;

double outlier_penalty(double length) {
  return tuning::kOutlierPenalty + tuning::kOutlierPenaltyPerLength * length;
}

// ln density of the half law at each size
LOCBAYES_VECTORISED void log_densities(Values sizes, double scale, double length, double* out) {
  const double constant = kLog2 - kLogRootTwoPi - std::log(scale);
  const double rate = simd::max(length, 1e-4);
#pragma omp simd
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double u = sizes[i] / scale;
    const double root = std::sqrt(1 + rate * rate * u * u);
    const double z = length > 0 ? simd::log(rate * u + root) / rate : u;
    out[i] = constant - z * z / 2 - (length > 0 ? simd::log(root) : 0);
  }
}

// Where one more reading would be an outlier by itself: z² / 2 = ln(rows range e dz/de) + penalty
double end_for_one(const TailShape& tail, std::size_t rows) {
  const double slope = tail.length > 0 ? std::min(1 / tail.length, 5.0) : 5;
  const double z =
      std::sqrt(2 * (std::log(rows * kOutlierRange * slope) + outlier_penalty(tail.length)));
  return tail.scale * (tail.length > 0 ? std::sinh(tail.length * z) / tail.length : z);
}

}  // namespace

TailShape fit_tail(std::vector<double> sizes, std::size_t rows, bool are_amounts) {
  const double least_length = are_amounts ? tuning::kLeastLengthForAmounts : 0;
  const std::size_t count = sizes.size();
  if (count == 0) return {};
  // Only the upper half bears on the length, and only the top of that can be outliers.
  const double median = std::max(select_median(sizes), kLeastScale * kMedianScore);
  const double clear = 3 * median;
  const auto inner =
      std::partition(sizes.begin(), sizes.end(), [&](double e) { return e > clear; });
  std::sort(sizes.begin(), inner, std::greater<>());
  // Large amounts that are common are part of the total.
  const auto candidates = std::min<std::size_t>(
      inner - sizes.begin(), are_amounts ? std::min(2 + count / 25, count / 3) : count / 3);

  TailShape best;
  double most = -kInfinity;
  double gaussian = 0;
  std::vector<double> density(count);
  for (const double length : kLengths) {
    if (length < least_length) continue;
    TailShape tail{
        length > 0 ? median * length / std::sinh(length * kMedianScore) : median / kMedianScore,
        length};
    // The median alone is a poor estimate of a short tail's scale.
    double squares = 0;
    double held = 0;
    for (std::size_t i = 0; i < count && length == 0; ++i) {
      const double z = sizes[i] / tail.scale;
      squares += z < 3 ? z * z : 0;
      held += z < 3 ? 1 : 0;
    }
    if (length == 0)
      tail.scale = std::max(tail.scale * std::sqrt(squares / held / 0.9733), kLeastScale);
    log_densities(sizes, tail.scale, length, density.data());
    // From the smallest up, so that an enormous outlier leaves no rounding error.
    std::vector<double> bulk(candidates + 1);
    for (std::size_t i = count; i-- > candidates;) bulk.back() += density[i];
    for (std::size_t k = candidates; k-- > 0;) bulk[k] = bulk[k + 1] + density[k];
    if (length == 0) gaussian = bulk[0];
    double outliers = -(length > least_length ? tuning::kLengthPenalty : 0);
    double own = -kInfinity;
    for (std::size_t k = 0; k <= candidates; ++k) {
      if (k > 0) {
        outliers += simd::log(k / (count * kOutlierRange * sizes[k - 1])) -
                    (k == 1 ? outlier_penalty(length) : 0);
      }
      own = std::max(own, bulk[k] + outliers);
      if (!(bulk[k] + outliers > most)) continue;
      most = bulk[k] + outliers;
      best = tail;
      if (k > 0) {
        best.end = std::sqrt(sizes[k - 1] *
                             std::max(k < candidates ? sizes[k] : clear, sizes[k - 1] / 1.5));
      }
    }
    if (own < most - 2 * tuning::kLengthPenalty && best.end == kInfinity) break;
  }
  best.end = std::min(best.end, end_for_one(best, rows));
  best.evidence = most - gaussian;
  return best;
}

}  // namespace locbayes::automatic
