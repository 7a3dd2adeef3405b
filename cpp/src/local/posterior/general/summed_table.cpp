#include "local/posterior/general/summed_table.hpp"

#include <algorithm>

namespace locbayes {

double SummedTable::frame(const Levels& levels, const Box& hull, const Box& core) {
  double bins = 1;
  axes_.clear();
  for (int a = 0; a < static_cast<int>(hull.low.size()); ++a) {
    const auto [first, last] = levels.within(hull, a);
    const auto [core_first, core_last] = levels.within(core, a);
    const Values values = levels.values(a);
    axes_.push_back({core_first, core_last, values.subspan(first, core_first - first),
                     values.subspan(core_last, last - core_last)});
    bins *= axes_.back().bins();
  }
  return bins;
}

void SummedTable::fill(const Levels& levels, const RowSeries& rows, const Frames& frames,
                       RowMoments& moments) {
  order_ = rows.order;
  std::size_t size = moments.basis().start(order_ + 1);
  offsets_.assign(rows.count(), 0);
  for (int a = 0; a < static_cast<int>(axes_.size()); ++a) {
    BinnedAxis& axis = axes_[a];
    axis.stride = size;
    size *= axis.bins();
    for (std::size_t i = 0; i < rows.count(); ++i) {
      const Index rank = levels.rank(rows.places[i], a);
      offsets_[i] +=
          axis.stride * (rank < axis.core_last ? std::max(axis.core_first - rank, 0)
                                               : axis.empty_bin() + 1 + (rank - axis.core_last));
    }
  }
  resize_column(table_, size);
  std::fill(table_.begin(), table_.end(), 0.0);
  moments.scatter(rows, frames, offsets_, table_.data());
  for (const BinnedAxis& axis : axes_) {
    for (std::size_t start = 0; start < size; start += axis.stride * axis.bins()) {
      cumulate(axis.stride, axis.empty_bin(), &table_[start]);
      cumulate(axis.stride, axis.above.size() + 1, &table_[start + axis.stride * axis.empty_bin()]);
    }
  }
}

void SummedTable::add(const Box& window, const SeriesBasis& basis,
                      SummaryStatistics& statistics) const {
  offsets_.assign(1, 0);
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    const auto& [core_first, core_last, below, above, stride] = axes_[a];
    const std::size_t low =
        below.end() - std::lower_bound(below.begin(), below.end(), window.low[a]);
    const std::size_t high =
        std::upper_bound(above.begin(), above.end(), window.high[a]) - above.begin();
    for (std::size_t k = 0, count = offsets_.size(); k < count; ++k) {
      if (high > 0) offsets_.push_back(offsets_[k] + stride * (axes_[a].empty_bin() + high));
      offsets_[k] += stride * low;
    }
  }
  for (const std::size_t offset : offsets_) statistics.add_entry(basis, order_, &table_[offset]);
}

}  // namespace locbayes
