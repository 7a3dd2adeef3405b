// Checks the rows that a caller gives, and puts them in order.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <vector>

#include "data/path.hpp"
#include "data/sample.hpp"
#include "locbayes/regress.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"
#include "support/sort.hpp"

namespace locbayes {
namespace {

struct CopyReport {
  double lowest = kInfinity;
  double highest = -kInfinity;
  bool clean = true;
};

// Copies rows, and tells whether y is finite and x rises strictly from the value before them.
LOCBAYES_VECTORISED CopyReport copy_rows(const double* x, const double* y, std::size_t count,
                                         double* x_copy, double* y_copy) {
  double lowest = kInfinity;
  double highest = -kInfinity;
  double faults = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest) reduction(+ : faults)
  for (std::size_t i = 0; i < count; ++i) {
    x_copy[i] = x[i];
    y_copy[i] = y[i];
    lowest = simd::min(lowest, y[i]);
    highest = simd::max(highest, y[i]);
    faults += (x[i] > (x - 1)[i] ? 0.0 : 1.0) + (std::abs(y[i]) < kInfinity ? 0.0 : 1.0);
  }
  return {lowest, highest, faults == 0};
}

// The common case, in one threaded pass: every row observed, and already in order.
bool take_clean_rows(Values x, Values y, int threads, Sample& sample) {
  if (!std::isfinite(x.front()) || !std::isfinite(x.back()) || !std::isfinite(y[0])) return false;
  sample.x.resize(x.size());
  sample.y.resize(x.size());
  sample.x[0] = x[0];
  sample.y[0] = sample.lowest_y = sample.highest_y = y[0];
  std::vector<CopyReport> reports(count_chunks(x.size()));
  in_chunks(x.size(), threads, [&](std::size_t start, std::size_t last) {
    const std::size_t first = std::max<std::size_t>(start, 1);
    reports[start / kChunkSize] = copy_rows(x.data() + first, y.data() + first, last - first,
                                            sample.x.data() + first, sample.y.data() + first);
  });
  for (const CopyReport& report : reports) {
    if (!report.clean) return false;
    sample.lowest_y = std::min(sample.lowest_y, report.lowest);
    sample.highest_y = std::max(sample.highest_y, report.highest);
  }
  return true;
}

bool is_observed(Values y, Values weights, Index row) {
  require(!std::isinf(y[row]), "y is infinite at row ", row, ": use NaN to mark a missing value");
  return !std::isnan(y[row]) && (weights.empty() || weights[row] > 0);
}

void require_observations(std::size_t count) {
  require(count > 0, "y has no observed value: every row is NaN, masked or of weight 0");
}

void take_any_rows(Values x, Values y, Values weights, int threads, Sample& sample) {
  struct IndexedRow {
    double x, y;
    Index index;
  };
  const auto weight = [&](Index i) { return weights.empty() ? 1 : weights[i]; };
  Buffer<IndexedRow> rows;
  rows.reserve(x.size());
  in_chunks(x.size(), 1, [&](std::size_t first, std::size_t last) {
    for (auto i = static_cast<Index>(first); i < static_cast<Index>(last); ++i) {
      require(std::isfinite(x[i]), "x must be finite, but row ", i, " is ", x[i],
              ": drop that row");
      if (is_observed(y, weights, i)) rows.push_back(IndexedRow{x[i], y[i], i});
    }
  });
  require_observations(rows.size());

  const auto precedes = [&](const IndexedRow& a, const IndexedRow& b) {
    if (a.x != b.x) return a.x < b.x;
    return std::tuple(a.y, weight(a.index)) < std::tuple(b.y, weight(b.index));
  };
  sort_by_x(rows, precedes, threads);
  sample.x.resize(rows.size());
  sample.y.resize(rows.size());
  sample.rows.resize(rows.size());
  in_chunks(rows.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      sample.x[i] = rows[i].x;
      sample.y[i] = rows[i].y;
      sample.rows[i] = rows[i].index;
    }
  });
  sample.survey_rows();
}

void check_span(double span) {
  require(span == 0 || (span > 1e-250 && span < 1e300), "x spans ", span,
          ", which is too near the limits of floating point: rescale x");
}

// Only next to 0 can distinct x be so close that powers of their distance underflow.
void tie_vanishing_x(Sample& sample) {
  const double least_gap = std::max(1e-28 * sample.span(), 1e-290);
  const double near_zero = least_gap / std::numeric_limits<double>::epsilon() * 2;
  const auto first = std::lower_bound(sample.x.begin(), sample.x.end() - 1, -near_zero);
  for (auto x = first + 1; x < sample.x.end() && *x < near_zero; ++x) {
    if (*x == x[-1] || *x - x[-1] >= least_gap) continue;
    *x = x[-1];
    sample.x_was_moved = true;
  }
  if (sample.x_was_moved) sample.survey_rows();
}

// By mean place within the column's span. Whole numbers add up alike in any order and any units.
void order_columns(Values x, Sample& sample) {
  const auto width = static_cast<std::size_t>(sample.dimensions);
  std::vector<std::int64_t> sums(width);
  for (std::size_t k = 0; k < width; ++k) {
    checkpoint();
    const double span = sample.highest_x[k] - sample.lowest_x[k];
    const double scale = span > 0 ? 1000 * kPi / span : 0;
    for (const Index row : sample.rows) {
      sums[k] += static_cast<std::int64_t>((x[row * width + k] - sample.lowest_x[k]) * scale);
    }
  }
  sample.column_order.resize(width);
  std::iota(sample.column_order.begin(), sample.column_order.end(), 0);
  std::stable_sort(sample.column_order.begin(), sample.column_order.end(),
                   [&](int a, int b) { return sums[a] > sums[b]; });
}

void take_points(Values x, Values y, Values weights, int threads, Sample& sample) {
  const auto width = static_cast<std::size_t>(sample.dimensions);
  for (std::size_t i = 0; i < x.size(); ++i) {
    require(std::isfinite(x[i]), "x must be finite, but row ", i / width, " has ", x[i],
            " in column ", i % width, ": use NaN to mark a missing value");
  }
  sample.rows.reserve(y.size());
  for (Index i = 0; i < static_cast<Index>(y.size()); ++i) {
    if (is_observed(y, weights, i)) sample.rows.push_back(i);
  }
  require_observations(sample.rows.size());
  const auto tie_break = [&](Index a, Index b) {
    return y[a] != y[b] || weights.empty() ? y[a] < y[b] : weights[a] < weights[b];
  };
  sample.lowest_x.assign(width, kInfinity);
  sample.highest_x.assign(width, -kInfinity);
  for (const Index row : sample.rows) {
    for (std::size_t k = 0; k < width; ++k) {
      sample.lowest_x[k] = std::min(sample.lowest_x[k], x[row * width + k]);
      sample.highest_x[k] = std::max(sample.highest_x[k], x[row * width + k]);
    }
  }
  for (int k = 0; k < sample.dimensions; ++k) check_span(sample.highest_x[k] - sample.lowest_x[k]);
  order_columns(x, sample);
  order_along_path(x, sample.column_order, tie_break, sample.rows, threads);

  sample.x.resize(sample.rows.size());
  sample.y.resize(sample.rows.size());
  sample.points.resize(sample.rows.size() * width);
  in_chunks(sample.rows.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      std::copy_n(&x[sample.rows[i] * width], width, &sample.points[i * width]);
      sample.y[i] = y[sample.rows[i]];
    }
  });
  for (Index i = 0; i < sample.size(); ++i) {
    const double* point = sample.point(i);
    const bool tied = i > 0 && std::equal(point, point + width, point - width);
    sample.x[i] = tied ? sample.x[i - 1] : i;
  }
  sample.survey_rows();
}

void check_length(std::size_t rows, Values y) {
  require(rows == y.size(), "x and y differ in length: ", rows, " and ", y.size());
  require(rows > 0, "x and y are empty: give at least one point");
  require(rows <= kMaxRows, "x has ", rows, " rows, and the limit is ", kMaxRows,
          ": fit it in pieces");
}

// Returns whether every weight is positive.
bool check_weights(Values weights, std::size_t rows) {
  require(weights.empty() || weights.size() == rows,
          "weights and y differ in length: ", weights.size(), " and ", rows);
  bool positive = true;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    require(weights[i] >= 0 && weights[i] < kInfinity,
            "weights must be finite and not negative, but row ", i, " is ", weights[i]);
    positive = positive && weights[i] > 0;
  }
  return positive;
}

void take_weights(Values weights, Sample& sample) {
  sample.weight.resize(sample.x.size());
  for (Index i = 0; i < sample.size(); ++i) sample.weight[i] = weights[sample.caller_row(i)];
  sample.normalise_weights();
}

void rescale_extreme_y(Sample& sample) {
  constexpr int kOrdinaryExponent = 64;
  const double largest = std::max(-sample.lowest_y, sample.highest_y);
  if (largest == 0 || std::abs(std::ilogb(largest)) <= kOrdinaryExponent) return;
  sample.y_unit = std::ldexp(1.0, std::ilogb(largest));
  for (double& y : sample.y) y /= sample.y_unit;
  sample.lowest_y /= sample.y_unit;
  sample.highest_y /= sample.y_unit;
}

}  // namespace

Sample make_sample(Values x, Values y, Values weights, int threads) {
  check_length(x.size(), y);
  Sample sample;
  sample.caller_rows = x.size();
  const bool all_weighted = check_weights(weights, x.size());
  if (!all_weighted || !take_clean_rows(x, y, threads, sample)) {
    take_any_rows(x, y, weights, threads, sample);
  }
  check_span(sample.span());
  tie_vanishing_x(sample);
  if (!weights.empty()) take_weights(weights, sample);
  rescale_extreme_y(sample);
  return sample;
}

Sample make_sample(Values x, int dimensions, Values y, Values weights, int threads) {
  require(dimensions >= 1, "x has no columns: give at least one");
  require(dimensions <= kMaxColumns, "x has ", dimensions, " columns, and the limit is ",
          kMaxColumns, ": keep those that matter most, or their first principal components");
  if (dimensions == 1) return make_sample(x, y, weights, threads);
  check_length(count_points(x, dimensions), y);
  Sample sample;
  sample.caller_rows = y.size();
  sample.dimensions = dimensions;
  check_weights(weights, y.size());
  take_points(x, y, weights, threads, sample);
  if (!weights.empty()) take_weights(weights, sample);
  rescale_extreme_y(sample);
  return sample;
}

std::size_t count_points(Values x, int dimensions) {
  require(x.size() % dimensions == 0, "x holds ", x.size(), " values, which is no whole number of ",
          "points of ", dimensions, " coordinates");
  return x.size() / dimensions;
}

}  // namespace locbayes
