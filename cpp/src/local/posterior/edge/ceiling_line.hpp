#pragma once

#include <memory>

#include "local/posterior/edge/design_rule.hpp"
#include "local/posterior/edge/interpolated.hpp"

namespace locbayes {

/// Multiplicative uniform noise with two unbounded coefficients, from the hull of the rows.
/// `general` takes the windows that are too small to go without a bound.
std::unique_ptr<PolytopePosterior> ceiling_line_posterior(const Sample& sample,
                                                          const LimitRule& rule,
                                                          const LocalModel& model,
                                                          const DesignRule::DesignMoments& tree,
                                                          std::unique_ptr<Posterior> general);

}  // namespace locbayes
