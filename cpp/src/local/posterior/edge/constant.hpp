// One unbounded coefficient: the posterior rests on the window's most extreme limits alone.
#pragma once

#include <memory>

#include "local/posterior/edge/limits.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// Flat between the limits. `general` takes the windows where they leave no room.
std::unique_ptr<Posterior> band_constant(const Sample& sample, const LimitRule& rule,
                                         std::unique_ptr<Posterior> general);

/// Pareto's law above the highest reading. `general` takes the windows that need a bound.
std::unique_ptr<Posterior> ceiling_constant(const Sample& sample, const LimitRule& rule,
                                            const LocalModel& model,
                                            std::unique_ptr<Posterior> general);

}  // namespace locbayes
