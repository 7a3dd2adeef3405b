#pragma once

#include <vector>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// For rows on a line or a grid: sums over the fringe of some windows, cumulated outward from their
/// core. A window's share is then one entry for each of its corners.
class SummedTable {
 public:
  /// Makes the bins, and tells how many there are.
  double frame(const Levels& levels, const Box& hull, const Box& core);
  void fill(const Levels& levels, const RowSeries& rows, const Frames& frames, RowMoments& moments);
  /// Adds the rows that lie in a window.
  void add(const Box& window, const SeriesBasis& basis, SummaryStatistics& statistics) const;

 private:
  // The bins are the core, the values below it, an empty bin, and the values above it.
  struct BinnedAxis {
    Index core_first = 0, core_last = 0;
    Values below, above;
    std::size_t stride = 0;

    std::size_t empty_bin() const { return below.size() + 1; }
    std::size_t bins() const { return below.size() + above.size() + 2; }
  };

  std::vector<BinnedAxis> axes_;
  int order_ = 0;
  Buffer<double> table_;
  mutable std::vector<std::size_t> offsets_;
};

}  // namespace locbayes
