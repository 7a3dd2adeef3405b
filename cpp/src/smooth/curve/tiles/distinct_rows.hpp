#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::curve {

/// Readings y at strictly rising x, with precisions relative to a common variance.
struct DistinctRows {
  static constexpr std::size_t kMostWeights = 2048;

  Values x;
  Values y;
  Values weight;  // or empty, if all are 1

  std::size_t size() const { return x.size(); }

  /// The weights from a point on, of which at most `kMostWeights` may be read.
  const double* weights_from(std::size_t first) const {
    static const std::vector<double> ones(kMostWeights, 1.0);
    return weight.empty() ? ones.data() : weight.data() + first;
  }
};

/// Places where a tile may end. Cut c lies between points c - 1 and c. The list rises from 0 to the
/// number of points, and the points between two of its neighbours are a cell.
using Cuts = std::vector<std::size_t>;

/// A run may be this many times as wide as its share of the cell. Thresholds on x are not round
/// numbers, which even x would meet exactly, so that rounding errors never decide them.
constexpr double kUneven = 1.5173;

/// A typical tile is divided into this many runs of points.
constexpr double kRunsPerTile = 24;

/// Consecutive cells.
struct CellRange {
  Span<const std::size_t> cuts;
  Values scale;  // the points in a typical tile near each cell

  std::size_t cells() const { return cuts.size() - 1; }
  double size(std::size_t cell) const { return cuts[cell + 1] - cuts[cell]; }

  /// Into how many parts to divide a cell: at least `least`.
  double parts(std::size_t cell, double least) const {
    const double wanted = std::round(kRunsPerTile * size(cell) / scale[cell]);
    return std::min(size(cell), std::clamp(wanted, least, kRunsPerTile));
  }

  /// A distance that is wide for a run, in a typical tile that holds the cell and lies toward the
  /// denser side.
  double least_gap(Values x, std::size_t cell) const {
    const auto count =
        static_cast<std::size_t>(std::clamp<double>(scale[cell] + 0.7371, size(cell), x.size()));
    const auto width = [&](std::size_t first) { return x[first + count - 1] - x[first]; };
    const double before = width(cuts[cell + 1] - std::min(cuts[cell + 1], count));
    const double after = width(std::min(cuts[cell], x.size() - count));
    return kUneven * std::min(before, after) / kRunsPerTile;
  }

  /// For a run of `length` points. Where x thins out, a few points span most of a tile, and each
  /// gets a run of its own.
  double widest_run(Values x, std::size_t cell, double length) const {
    const double width = x[cuts[cell + 1] - 1] - x[cuts[cell]];
    return std::min(kUneven * width * length / size(cell), least_gap(x, cell));
  }
};

/// Ends the run [first, last) early where it would be wider than `extent`, as x may be uneven.
inline std::size_t end_of_run(Values x, std::size_t first, std::size_t last, double extent) {
  if (last == first + 1 || x[last - 1] - x[first] <= extent) return last;
  return std::partition_point(&x[first] + 1, &x[last - 1],
                              [&](double at) { return at - x[first] <= extent; }) -
         x.begin();
}

/// Where a cut lies on the axis: halfway between its points, and always after the first.
inline double position(Values x, std::size_t cut) {
  if (cut == 0) return x.front();
  if (cut == x.size()) return x.back();
  const double middle = (x[cut - 1] + x[cut]) / 2;
  return middle > x[cut - 1] ? middle : x[cut];
}

}  // namespace locbayes::curve
