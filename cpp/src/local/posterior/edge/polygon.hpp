#pragma once

#include <memory>

#include "local/posterior/edge/limits.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// Additive uniform noise with two unbounded coefficients: the posterior is flat on a polygon, and
/// its medians are exact. `general` takes the windows where it has no area.
std::unique_ptr<Posterior> polygon_posterior(const Sample& sample, const LimitRule& rule,
                                             std::unique_ptr<Posterior> general);

}  // namespace locbayes
