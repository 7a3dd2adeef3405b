#pragma once

#include <vector>

#include "smooth/curve/tiles/contrast.hpp"
#include "smooth/curve/tiles/distinct_rows.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// A cut that the spline does not cross. Most are jumps that are more likely than not, and may lie
/// at any of a few neighbouring places. The rest have no places: they are kinks, where f turns or
/// climbs too sharply for the spacing of the points, so that a spline would ring.
struct Break {
  struct JumpPlace {
    std::size_t cut;
    // The probability that the jump is here or before: in the average, which tempers the
    // likelihood, and as the curve draws it.
    double averaged;
    double drawn;
  };

  std::size_t cut;  // the likeliest
  double size;
  double probability;
  std::vector<JumpPlace> places;

  bool is_jump() const { return !places.empty(); }
};

/// The cuts at which the tiles on either side disagree, in rising order.
std::vector<Break> find_breaks(const Cuts& cuts, const Buffer<CutContrast>& contrasts);

}  // namespace locbayes::curve
