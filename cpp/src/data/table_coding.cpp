#include "data/table_coding.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {

double ColumnCoding::encode(double value) const {
  if (std::isnan(value)) return missing;
  if (!is_category) return std::clamp(value, seen.low, seen.high);
  return value >= 0 && value <= seen.high ? value : kNoLevel;
}

TableCoding::TableCoding(Values x, int dimensions, const RegressOptions& options)
    : columns(dimensions, {false, {kInfinity, -kInfinity}}) {
  const auto named = [&](const char* option, int k) -> ColumnCoding& {
    require(k >= 0 && k < dimensions, option, " holds ", k, ", but x has ", dimensions,
            " columns: count them from 0");
    require(!columns[k].is_category && columns[k].direction == 0, "column ", k,
            " is given twice among the categories and the monotone columns: give it once");
    return columns[k];
  };
  for (const int k : options.categories) named("categories", k).is_category = true;
  for (const int k : options.increasing) named("increasing", k).direction = 1;
  for (const int k : options.decreasing) named("decreasing", k).direction = -1;
  in_chunks(count_points(x, dimensions), 1, [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      for (int k = 0; k < dimensions; ++k) {
        const double value = x[row * dimensions + k];
        if (std::isnan(value)) continue;
        ColumnCoding& column = columns[k];
        require(std::isfinite(value), "x must be finite, but row ", row, " has ", value,
                " in column ", k, ": use NaN to mark a missing value");
        require(!column.is_category || (value >= 0 && value == std::rint(value)), "column ", k,
                " of x is a category, but row ", row, " has ", value,
                ": number its levels 0, 1, 2 and so on");
        column.seen = {std::min(column.seen.low, value), std::max(column.seen.high, value)};
      }
    }
  });
  for (ColumnCoding& column : columns) {
    Range& seen = column.seen;
    if (seen.low > seen.high) seen = {0, 0};
    if (column.is_category) continue;
    column.missing =
        seen.low - (seen.high > seen.low ? seen.high - seen.low : std::abs(seen.low) + 1);
  }
}

Sample make_table_sample(Values x, int dimensions, Values y, const RegressOptions& options,
                         int threads) {
  const Values weights = options.weights;
  const bool is_plain =
      options.categories.empty() && options.increasing.empty() && options.decreasing.empty();
  require(
      is_plain || dimensions > 1,
      "categories and monotone columns are for tables, and x has one column: give a curve a shape");
  const auto is_missing = [](double value) { return std::isnan(value); };
  if (dimensions <= 1 || dimensions > kMaxColumns ||
      (is_plain && dimensions <= kMaxDimensions && std::none_of(x.begin(), x.end(), is_missing))) {
    return make_sample(x, dimensions, y, weights, threads);
  }
  const auto coding = std::make_shared<const TableCoding>(x, dimensions, options);
  Buffer<double> coded(x.size());
  in_chunks(x.size() / dimensions, threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t at = first * dimensions; at < last * dimensions;) {
      for (const ColumnCoding& column : coding->columns) {
        coded[at] = column.encode(x[at]);
        ++at;
      }
    }
  });
  Sample sample = make_sample(coded, dimensions, y, weights, threads);
  sample.table = coding;
  sample.x_was_moved = true;
  return sample;
}

}  // namespace locbayes
