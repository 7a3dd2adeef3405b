// A series whose trend comes from Tilings or a local method. The structural model gives it its
// cycles, and its course past the data.
#pragma once

#include <functional>

#include "series/series_function.hpp"

namespace locbayes::series {

struct Continuation {
  std::shared_ptr<const structural::StructuralFit> fit;
  bool guides_readings = false;
};

struct FittedTrend {
  Fitted fitted;
  /// What it was fitted to
  std::shared_ptr<const Sample> sample;
  /// The fit is to the trend times this.
  double factor = 1;
};

/// Without cycles, `continuation` is called when it is first needed. Its fit may then be null, and
/// f keeps its value at the edge.
std::unique_ptr<SeriesFunction> continued_series(FittedTrend trend, const Range& bounds,
                                                 bool has_cycles,
                                                 std::function<Continuation()> continuation,
                                                 int threads);

}  // namespace locbayes::series
