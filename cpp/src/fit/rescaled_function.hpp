#pragma once

#include <memory>

#include "data/fitted_function.hpp"
#include "support/range.hpp"

namespace locbayes {

/// f = origin + unit · the inner function, held within the bounds.
struct Rescaling {
  double origin = 0;
  double unit = 1;
  Range bounds;
};

/// `inner` was fitted to `rows`. Outside their box, it keeps its value at the edge.
std::unique_ptr<FittedFunction> rescaled(std::unique_ptr<FittedFunction> inner,
                                         const Rescaling& rescaling, const Sample& rows);

}  // namespace locbayes
