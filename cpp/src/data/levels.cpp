#include "data/levels.hpp"

#include <algorithm>

#include "support/parallel.hpp"
#include "support/sort.hpp"

namespace locbayes {

Levels::Levels(const Cells& cells) {
  constexpr double kSparsest = 16;
  const auto count = static_cast<Index>(cells.rows().size());
  double room = kSparsest * count;
  struct Coordinate {
    double x;
    Index place;
  };
  Buffer<Coordinate> sorted(count);
  const std::size_t axes = cells.dimensions();
  std::vector<std::vector<double>> all(axes);
  Buffer<Index> ranks(count * axes);
  for (std::size_t a = 0; a < axes; ++a) {
    in_chunks(count, 1, [&](auto first, auto last) {
      for (auto i = static_cast<Index>(first); i < static_cast<Index>(last); ++i) {
        sorted[i] = {cells.point(i)[a], i};
      }
    });
    sort_by_x(sorted, [](const Coordinate& u, const Coordinate& v) { return u.x < v.x; }, 1);
    std::vector<double>& values = all[a];
    in_chunks(count, 1, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) {
        if (values.empty() || sorted[i].x > values.back()) values.push_back(sorted[i].x);
        ranks[sorted[i].place * axes + a] = static_cast<Index>(values.size() - 1);
      }
    });
    room /= values.size();
    if (room < 1) return;
  }
  values_ = std::move(all);
  ranks_ = std::move(ranks);
}

std::pair<Index, Index> Levels::within(const Box& box, int axis) const {
  const std::vector<double>& values = values_[axis];
  return {std::lower_bound(values.begin(), values.end(), box.low[axis]) - values.begin(),
          std::upper_bound(values.begin(), values.end(), box.high[axis]) - values.begin()};
}

}  // namespace locbayes
