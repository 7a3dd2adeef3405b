#include "data/queries.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"
#include "support/sort.hpp"

namespace locbayes {

Queries::Queries(Values x, const Sample& sample) : x_(x.size()) {
  require(x.size() <= kMaxRows, "x has ", x.size(), " points, and the limit is ", kMaxRows,
          ": ask for them in pieces");
  for (std::size_t i = 0; i < x.size(); ++i) {
    require(std::isfinite(x[i]), "x must be finite, but point ", i, " is ", x[i]);
    x_[i] = std::clamp(x[i], sample.x.front(), sample.x.back());
  }
  if (std::is_sorted(x_.begin(), x_.end())) return;
  struct Point {
    double x;
    Index row;
  };
  Buffer<Point> points(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) points[i] = {x_[i], static_cast<Index>(i)};
  sort_by_x(points, [](const Point& a, const Point& b) { return a.x < b.x; }, 1);
  rows_.resize(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    x_[i] = points[i].x;
    rows_[i] = points[i].row;
  }
}

Queries Queries::at_inputs(Values x, const Sample& sample) {
  return sample.x.size() == x.size() ? Queries(sample) : Queries(x, sample);
}

}  // namespace locbayes
