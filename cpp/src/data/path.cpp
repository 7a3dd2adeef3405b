// The path visits the leaves of a k-d tree, and enters each node on the side where it already is.
#include "data/path.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

constexpr std::size_t kTask = 1 << 14;

struct Keyed {
  double key;
  Index row;
};

// The rows [first, last), which are next to be cut along `axis`
struct Cell {
  std::size_t first, last;
  int axis;
};

class Path {
 public:
  Path(Values x, const std::vector<int>& columns,
       const std::function<bool(Index, Index)>& tie_break, Buffer<Index>& rows)
      : x_(x),
        columns_(columns),
        dimensions_(static_cast<int>(columns.size())),
        tie_break_(tie_break),
        rows_(rows),
        keyed_(rows.size()) {}

  // Cuts near the median of the first column in turn that varies, and returns where. The side of
  // the row `from`, if there is one, comes first. Returns `cell.first` if all rows are one point.
  std::size_t cut(Cell& cell, Index from) {
    const std::size_t count = cell.last - cell.first;
    Keyed* keyed = &keyed_[cell.first];
    Index* rows = &rows_[cell.first];
    for (int tried = 0; tried < dimensions_; ++tried) {
      const int axis = std::exchange(cell.axis, (cell.axis + 1) % dimensions_);
      for (std::size_t i = 0; i < count; ++i) keyed[i] = {coordinate(rows[i], axis), rows[i]};
      std::nth_element(keyed, keyed + count / 2, keyed + count,
                       [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
      if (count > kTask) checkpoint();
      const double median = keyed[count / 2].key;
      std::size_t below = 0;
      std::size_t above = 0;
      for (std::size_t i = 0; i < count; ++i) {
        below += keyed[i].key < median ? 1 : 0;
        above += keyed[i].key > median ? 1 : 0;
      }
      if (below + above == 0) continue;
      // Rows at the median join the smaller side.
      const auto is_high = [&](double key) { return below < above ? key > median : key >= median; };
      const bool high_first = from >= 0 && is_high(coordinate(from, axis));
      const std::size_t highs = below < above ? above : count - below;
      const std::size_t leading = high_first ? highs : count - highs;
      std::array<std::size_t, 2> next{leading, 0};
      for (std::size_t i = 0; i < count; ++i) {
        rows[next[is_high(keyed[i].key) == high_first ? 1 : 0]++] = keyed[i].row;
      }
      return cell.first + leading;
    }
    std::sort(rows, rows + count, tie_break_);
    return cell.first;
  }

  void walk(Cell cell, Index from) {
    if (cell.last - cell.first < 2) return;
    const std::size_t middle = cut(cell, from);
    if (middle == cell.first) return;
    walk({cell.first, middle, cell.axis}, from);
    walk({middle, cell.last, cell.axis}, rows_[middle - 1]);
  }

 private:
  double coordinate(Index row, int axis) const {
    return x_[static_cast<std::size_t>(row) * dimensions_ + columns_[axis]];
  }

  Values x_;
  const std::vector<int>& columns_;
  int dimensions_;
  const std::function<bool(Index, Index)>& tie_break_;
  Buffer<Index>& rows_;
  Buffer<Keyed> keyed_;
};

}  // namespace

void order_along_path(Values x, const std::vector<int>& columns,
                      const std::function<bool(Index, Index)>& tie_break, Buffer<Index>& rows,
                      int threads) {
  Path path(x, columns, tie_break, rows);
  std::vector<Cell> cells{{0, rows.size(), 0}};
  while (!cells.empty()) {
    std::vector<std::size_t> middles(cells.size());
    parallel_for(cells.size(), threads, [&](std::size_t k) {
      middles[k] = cells[k].first;
      if (cells[k].last - cells[k].first > kTask) {
        middles[k] = path.cut(cells[k], -1);
      } else {
        path.walk(cells[k], -1);
      }
    });
    std::vector<Cell> halves;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      if (middles[k] == cells[k].first) continue;
      halves.push_back({cells[k].first, middles[k], cells[k].axis});
      halves.push_back({middles[k], cells[k].last, cells[k].axis});
    }
    cells = std::move(halves);
  }
}

}  // namespace locbayes
