#include "data/levels.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes {

Levels::Levels(const Cells& cells) {
  constexpr double kSparsest = 16;
  const auto count = static_cast<Index>(cells.rows().size());
  double room = kSparsest * count;
  std::vector<std::vector<double>> all(cells.dimensions());
  for (int a = 0; a < cells.dimensions(); ++a) {
    checkpoint();
    std::vector<double> values(count);
    for (Index place = 0; place < count; ++place) values[place] = cells.point(place)[a];
    std::sort(values.begin(), values.end());
    all[a].assign(values.begin(), std::unique(values.begin(), values.end()));
    room /= all[a].size();
    if (room < 1) return;
  }
  values_ = std::move(all);
  for (Index place = 0; place < count; ++place) {
    for (int a = 0; a < cells.dimensions(); ++a) {
      const auto found =
          std::lower_bound(values_[a].begin(), values_[a].end(), cells.point(place)[a]);
      ranks_.push_back(static_cast<Index>(found - values_[a].begin()));
    }
  }
}

std::pair<Index, Index> Levels::within(const Box& box, int axis) const {
  const std::vector<double>& values = values_[axis];
  return {std::lower_bound(values.begin(), values.end(), box.low[axis]) - values.begin(),
          std::upper_bound(values.begin(), values.end(), box.high[axis]) - values.begin()};
}

}  // namespace locbayes
