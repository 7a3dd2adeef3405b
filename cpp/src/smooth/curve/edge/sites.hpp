#pragma once

#include <numeric>
#include <vector>

#include "smooth/curve/edge/limits.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"

namespace locbayes::curve {

/// The tightest limit of a short run of points: sign · (f(x) - bound) ≥ 0.
struct Site {
  double x;
  double sign;
  double bound;
  double half_width;
  double pilot;
  double rate;  // of the run
  double room;  // between the pilot and the limit
};

/// The site that stands for one or more runs in a tile.
struct ActiveSite {
  const Site* site;
  double rate;  // of those runs
};

/// Only the few limits that come closest to f shape its posterior. Each cell keeps those that come
/// closest to the pilot, and each tile the closest of those, so that a tile costs the same however
/// many points it holds.
struct EdgeSites {
  EdgeSites(const DistinctRows& series, const EdgeLimits& limits, Values pilot,
            const CellRange& stretch);

  /// How many the cells [first, last) hold.
  std::size_t count(std::size_t first, std::size_t last) const {
    return start[last] - start[first];
  }

  /// Merges the runs of the cells [first, last) into about `runs`. `out` has room for them all.
  Span<const ActiveSite> pick(std::size_t first, std::size_t last, double runs,
                              ActiveSite* out) const;

  double rate_between(std::size_t first, std::size_t last) const {
    return std::accumulate(&rate[first], &rate[last - 1] + 1, 0.0);
  }

  std::size_t sides;
  std::vector<Site> all;           // of each run, one for each side
  std::vector<double> rate;        // of each cell
  std::vector<std::size_t> start;  // of each cell
  std::vector<double> run_length;  // in each cell
};

}  // namespace locbayes::curve
