#pragma once

#include <numeric>
#include <vector>

#include "methods/tilings/limits.hpp"
#include "methods/tilings/series.hpp"

namespace locbayes::tilings {

/// The tightest limit of a short run of points: sign · (f(x) - bound) ≥ 0.
struct Site {
  double x;
  double sign;
  double bound;
  double give;
  double pilot;
  double rate;  // of the run
};

/// Only the few limits that come closest to f shape its posterior. Each cell keeps those that come
/// closest to the pilot, so that a tile costs the same however many points it holds.
struct Sites {
  Sites(const Series& series, const Limits& limits, Values pilot, const Stretch& stretch);

  /// Those of the cells [first, last).
  Span<const Site> between(std::size_t first, std::size_t last) const {
    return {&all[start[first]], start[last] - start[first]};
  }

  double rate_between(std::size_t first, std::size_t last) const {
    return std::accumulate(&rate[first], &rate[last - 1] + 1, 0.0);
  }

  std::vector<Site> all;
  std::vector<double> rate;        // of each cell
  std::vector<std::size_t> start;  // of each cell
  std::vector<double> run_length;  // in each cell
};

}  // namespace locbayes::tilings
