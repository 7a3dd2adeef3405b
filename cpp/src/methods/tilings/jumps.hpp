#pragma once

#include <vector>

#include "methods/tilings/average.hpp"

namespace locbayes::tilings {

/// A jump that is more likely than not. It may lie at any of a few neighbouring cuts.
struct Break {
  struct Place {
    std::size_t cut;
    // The probability that the jump is here or before: in the average, which tempers the
    // likelihood, and as the curve draws it.
    double averaged;
    double drawn;
  };

  std::size_t cut;  // the likeliest
  double size;
  double probability;
  std::vector<Place> places;

  /// Whether the curve breaks here. Over a doubtful jump it climbs steeply instead.
  bool sure() const { return probability > 0.75; }
};

/// The cuts at which the tiles on either side disagree, in rising order.
std::vector<Break> find_breaks(Values x, const Cuts& cuts, const std::vector<Joint>& joints);

}  // namespace locbayes::tilings
