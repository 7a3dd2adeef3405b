#pragma once

#include <memory>

#include "posterior/posterior.hpp"

namespace locbayes {

/// Takes fits from `fine`, and the shortcuts of wide windows from `scout`, whose medians may be off
/// by `error` sd. Most wide windows are only compared with others, for which that is ample.
std::unique_ptr<Posterior> scouted(std::unique_ptr<Posterior> fine,
                                   std::unique_ptr<Posterior> scout, double error);

}  // namespace locbayes
