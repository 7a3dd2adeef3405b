#include "data/queries.hpp"

#include <algorithm>
#include <cmath>

#include "data/table_coding.hpp"
#include "support/require.hpp"
#include "support/sort.hpp"

namespace locbayes {

Queries::Queries(Values x, const Sample& sample) : dimensions_(sample.dimensions), x_(x.size()) {
  const std::size_t count = count_points(x, dimensions_);
  require(count <= kMaxRows, "x has ", count, " points, and the limit is ", kMaxRows,
          ": ask for them in pieces");
  in_chunks(count, 1, [&](std::size_t first, std::size_t last) {
    for (int k = 0; k < dimensions_; ++k) {
      const double lowest = sample.lowest(k);
      const double highest = sample.highest(k);
      for (std::size_t i = first, at = first * dimensions_ + k; i < last; ++i, at += dimensions_) {
        require(std::isfinite(x[at]) || (sample.table && std::isnan(x[at])),
                "x must be finite, but point ", i, " is ", x[at]);
        x_[at] = sample.table       ? sample.table->columns[k].encode(x[at])
                 : dimensions_ == 1 ? x[at]
                                    : std::clamp(x[at], lowest, highest);
      }
    }
  });
  if (dimensions_ > 1) return;
  if (std::is_sorted(x_.begin(), x_.end())) return;
  struct Point {
    double x;
    Index row;
  };
  Buffer<Point> points(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) points[i] = {x_[i], static_cast<Index>(i)};
  checkpoint();
  sort_by_x(points, [](const Point& a, const Point& b) { return a.x < b.x; }, 1);
  rows_.resize(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x_[i] = points[i].x;
    rows_[i] = points[i].row;
  }
}

Queries Queries::at_inputs(Values x, const Sample& sample) {
  const bool same = sample.x.size() == sample.caller_rows && !sample.x_was_moved;
  return same ? Queries(sample) : Queries(x, sample);
}

}  // namespace locbayes
