#pragma once

#include <vector>

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// For scattered rows: the part of some windows' fringe that lies across just one side of their
/// core. Whether a window holds such a row depends on one of its edges, so sums cumulate outward.
class Strips {
 public:
  /// Appends the rows that lie across several sides to `corners`.
  void fill(const Cells& cells, const Box& core, const RowSeries& rows, const Frames& frames,
            RowMoments& moments, std::vector<Index>& corners);
  /// Adds the rows that lie in a window, but for a few that it appends to `rest`.
  void add(const Box& window, const SeriesBasis& basis, SummaryStatistics& statistics,
           std::vector<Index>& rest) const;

 private:
  struct StripRow {
    double x;  // it rises outward
    Index place;
    Index number;
  };
  struct Strip {
    Buffer<StripRow> rows;
    std::size_t offset = 0;
  };

  // The lower and upper side of each axis in turn.
  std::vector<Strip> sides_;
  int order_ = 0;
  // For each side, the sums over its first 0, 1, 2, … runs of so many rows.
  std::size_t run_ = 1;
  Buffer<double> table_;
  std::vector<std::size_t> offsets_;
};

}  // namespace locbayes
