// Readings far beyond all their neighbours, which would swamp a first fit.
#pragma once

#include "smooth/scattered/space.hpp"

namespace locbayes::scattered {

/// The middle of some of the values, and their range without the outer twentieths.
struct Bulk {
  explicit Bulk(Values values);

  double median;
  double range;
};

/// Draws each spike in `y` in to its neighbours along the path. `size` is the noise's at weight 1.
/// Returns whether there were any.
bool clip_spikes(const Cloud& cloud, const double* weight, double size, double* y);

}  // namespace locbayes::scattered
