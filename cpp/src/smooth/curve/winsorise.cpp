#include "smooth/curve/winsorise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "data/series.hpp"
#include "noise/law.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kAround = 5;  // the rows on either side that decide how one is clipped
constexpr std::size_t kBlock = 1024;

LOCBAYES_INLINE double median_of_three(double a, double b, double c) {
  return simd::max(simd::min(a, b), simd::min(simd::max(a, b), c));
}

LOCBAYES_INLINE double median_of_five(const double* y) {
  return median_of_three(y[0], simd::max(simd::min(y[-2], y[-1]), simd::min(y[1], y[2])),
                         simd::min(simd::max(y[-2], y[-1]), simd::max(y[1], y[2])));
}

LOCBAYES_INLINE double wide_median(const double* y) {
  return median_of_three(median_of_five(y - 3), median_of_five(y), median_of_five(y + 3));
}

// The height that three readings out of five pass together in about one series in a hundred.
double chance_height(const Series& series, double sd) {
  std::vector<double> heights{2 * sd};
  for (std::size_t i = kAround; i + kAround < series.size();
       i += 2 * stride_for(series.size()) - 1) {
    const double* here = &series.y[i];
    const double root = std::sqrt(series.weight_at(i));
    heights.push_back(std::abs(*here - median_of_five(here)) * root);
  }
  const double tail = 2 * std::cbrt(1e-3 / series.size());
  return select_quantile(heights, 1 - tail);
}

LOCBAYES_VECTORISED void clip(const double* y, const double* weight, std::size_t count, double sd,
                              double chance, double* out) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double* here = y + i;
    const double narrow = median_of_five(here);
    const double wide = wide_median(here);
    const double unit = 1 / std::sqrt(weight[i]);
    const double peak = std::abs(narrow - wide) > chance * unit ? narrow - wide : 0;
    const double radius = tuning::kWinsorisingSds * sd * unit;
    out[i] = simd::clamp(*here, wide - radius + tuning::kPeakSlope * simd::min(peak, 0.0),
                         wide + radius + tuning::kPeakSlope * simd::max(peak, 0.0));
  }
}

}  // namespace

// Past an end the readings are mirrored. A steep slope then makes a peak there, and is kept.
Buffer<double> winsorise_to_median(const Sample& sample, const WeightedRows& given, double sd,
                                   int threads) {
  const auto [y, weight] = given;
  const std::size_t rows = y.size();
  if (rows <= kAround) return {y.begin(), y.end()};
  const Series series(sample, y, weight);
  const double chance = chance_height(series, sd);
  const DistinctRows rows_at{series.x, series.y, series.weight};
  Buffer<double> clipped(rows);
  in_chunks(rows, threads, [&](std::size_t from, std::size_t to) {
    std::array<double, kBlock + 2 * kAround> padded;
    for (std::size_t first = from; first < to; first += kBlock) {
      const std::size_t count = std::min(kBlock, to - first);
      std::copy_n(&series.y[first], count, &padded[kAround]);
      for (std::size_t k = 1; k <= kAround; ++k) {
        const std::size_t after = first + count - 1 + k;
        padded[kAround - k] = series.y[first >= k ? first - k : k - first];
        padded[kAround + count - 1 + k] = series.y[after < rows ? after : 2 * (rows - 1) - after];
      }
      clip(&padded[kAround], rows_at.weights_from(first), count, sd, chance, &clipped[first]);
    }
  });
  series.restore_order(clipped);
  return clipped;
}

}  // namespace locbayes::curve
