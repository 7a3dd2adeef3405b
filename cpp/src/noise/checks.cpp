#include "noise/checks.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// A count that has been through a division and a product may be off in its last digits.
LOCBAYES_INLINE bool is_whole(double count) {
  return std::abs(count - std::rint(count)) <= 1e-9 * count;
}

LOCBAYES_VECTORISED bool all_whole(Values counts) {
  double faults = 0;
#pragma omp simd reduction(+ : faults)
  for (std::size_t i = 0; i < counts.size(); ++i) faults += is_whole(counts[i]) ? 0.0 : 1.0;
  return faults == 0;
}

}  // namespace

void require_plain_weights(const Sample& sample, const char* law) {
  require(sample.weight.empty() && sample.weight_unit == 1, "weights must be 0 or 1 under ", law,
          " noise, which has no scale to divide: give Poisson an exposure or Binomial its trials, "
          "or repeat a row to count it twice");
}

void require_not_negative(const Sample& sample, const char* law) {
  if (sample.lowest_y >= 0) return;
  const auto lowest = std::min_element(sample.y.begin(), sample.y.end());
  refuse("y is negative at row ", sample.caller_row(static_cast<Index>(lowest - sample.y.begin())),
         " (", *lowest * sample.y_unit, "), which ", law,
         " noise cannot produce: choose an additive law");
}

void require_counts(const Sample& sample, const char* law, const char* remedy) {
  require_not_negative(sample, law);
  constexpr double kLargestCount = 1e18;
  require(sample.highest_y * sample.y_unit <= kLargestCount, "y holds ",
          sample.highest_y * sample.y_unit,
          ", which is too large to be a count: if it marks a missing value, put NaN there");
  if (sample.y_unit == 1 && all_whole(sample.y)) return;
  for (Index i = 0; i < sample.size(); ++i) {
    const double count = sample.y[i] * sample.y_unit;
    require(is_whole(count), "y must hold whole counts under ", law, " noise, but row ",
            sample.caller_row(i), " is ", count, ": ", remedy);
  }
}

double half_of_least_positive(const Sample& sample) {
  double least = sample.lowest_y > 0 ? sample.lowest_y : sample.highest_y;
  if (sample.lowest_y == 0) {
    for (const double y : sample.y) least = y > 0 ? std::min(least, y) : least;
  }
  return std::max(least / 2, 0x1p-200);
}

}  // namespace locbayes
