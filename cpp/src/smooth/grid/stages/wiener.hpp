// An empirical Wiener filter on the cosine transform of a patch at every position. It recovers
// texture and soft edges, for which boxes are a poor basis.
#pragma once

#include "smooth/grid/stages/tile.hpp"

namespace locbayes::grid {

/// A coefficient c, whose noise has the variance v, is multiplied by s / (s + v). Its signal's
/// power s is `trust` g² + max(c² - `threshold` v, 0), where g is the guide's coefficient,
/// plus the local `texture`, which fades toward high frequencies. A patch's mean passes untouched.
struct WienerModel {
  /// Of a patch, along each axis: 2, 4 or 8.
  MultiIndex sides;
  float trust = 1;
  float threshold = 0;
  /// Each coefficient's v over the cells' variance, with the first axis running fastest. If it is
  /// empty they are all 1.
  std::vector<float> colour{};
};

struct Filtered {
  Field mean;
  Field variance;
};

/// As the noise's variance at a cell, it takes all say from the patches that hold the cell.
constexpr float kOutside = 1e30F;

/// The orthonormal cosine basis, one row after another.
std::vector<float> cosines(Offset side);

Filtered wiener_filter(const Field& reading, const Field& noise_variance, const Field& guide,
                       const Field& texture, const WienerModel& model, Workspace& workspace);

}  // namespace locbayes::grid
