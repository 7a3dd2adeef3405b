// Rows that share an x often share more, as cars with one engine do, and with it a part of their
// noise.
#pragma once

#include <vector>

#include "data/sample.hpp"

namespace locbayes::recognise {

struct SharedNoise {
  /// The factor on each row's variance that allows for that part, or nothing if none shows.
  std::vector<double> inflation;
  /// Whether it shows in the ties at large, and not just in a few odd ones.
  bool everywhere = false;
};

/// From how far the means of the ties scatter about any curve, beyond what their rows explain.
SharedNoise find_shared_noise(const Sample& sample);

}  // namespace locbayes::recognise
