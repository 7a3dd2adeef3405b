// A finished fit to scattered points.
#pragma once

#include "methods/scattered/job.hpp"

namespace locbayes::scattered {

struct SurfaceParts {
  Tilings method;
  Space space;
  Backdrop backdrop;
  double dispersion;  // at which the backdrop's variance is taken
  Forest forest;
  Range range;
  Output output;
  /// The sample's points, and the beliefs there.
  Values inputs;
  Beliefs at_inputs;
};

std::unique_ptr<Curve> make_surface(SurfaceParts parts);

}  // namespace locbayes::scattered
