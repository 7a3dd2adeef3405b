#include "local/posterior/general/strips.hpp"

#include <algorithm>

#include "support/sort.hpp"

namespace locbayes {

void Strips::fill(const Cells& cells, const Box& core, const RowSeries& rows, const Frames& frames,
                  RowMoments& moments, std::vector<Index>& corners) {
  sides_.resize(std::size_t{2} * cells.dimensions());
  for (Strip& side : sides_) side.rows.clear();
  for (Index i = 0; i < static_cast<Index>(rows.count()); ++i) {
    const double* point = cells.point(rows.places[i]);
    int crossed = 0, side = 0;
    for (int a = 0; a < cells.dimensions(); ++a) {
      const int below = point[a] < core.low[a] ? 1 : 0, above = point[a] > core.high[a] ? 1 : 0;
      crossed += below + above;
      side += (below + above) * 2 * a + above;
    }
    if (crossed == 1) {
      sides_[side].rows.push_back({(side % 2 == 0 ? -1 : 1) * point[side / 2], rows.places[i], i});
    } else {
      corners.push_back(rows.places[i]);
    }
  }

  // Longer runs keep a table in the cache. The corners go to a spare entry at its start.
  constexpr std::size_t kCached = 1 << 16, kLongestRun = 8;
  order_ = rows.order;
  const std::size_t width = moments.basis().start(order_ + 1);
  run_ = std::min(1 + rows.count() * width / kCached, std::max(kLongestRun, width / 16));
  offsets_.assign(rows.count(), 0);
  std::size_t size = width;
  for (Strip& side : sides_) {
    sort_by_x(side.rows, [](const StripRow& a, const StripRow& b) { return a.x < b.x; }, 1);
    side.offset = size;
    for (std::size_t k = 0; k < side.rows.size(); ++k) {
      offsets_[side.rows[k].number] = size + width * (1 + k / run_);
    }
    size += width * (2 + side.rows.size() / run_);
  }
  resize_column(table_, size);
  std::fill(table_.begin(), table_.end(), 0.0);
  moments.scatter(rows, frames, offsets_, table_.data());
  for (const Strip& side : sides_)
    cumulate(width, 1 + side.rows.size() / run_, &table_[side.offset]);
}

void Strips::add(const Box& window, const SeriesBasis& basis, SummaryStatistics& statistics,
                 std::vector<Index>& rest) const {
  for (std::size_t s = 0; s < sides_.size(); ++s) {
    const Buffer<StripRow>& rows = sides_[s].rows;
    const double edge = s % 2 == 0 ? -window.low[s / 2] : window.high[s / 2];
    // Bisection without branches, which would be mispredicted half the time.
    std::size_t held = 0;
    for (std::size_t length = rows.size(); length > 0; length /= 2) {
      held += rows[held + length / 2].x <= edge ? length - length / 2 : 0;
    }
    const std::size_t runs = held / run_;
    statistics.add_entry(basis, order_, &table_[sides_[s].offset + runs * basis.start(order_ + 1)]);
    for (std::size_t k = runs * run_; k < held; ++k) rest.push_back(rows[k].place);
  }
}

}  // namespace locbayes
