#pragma once

#include <memory>

#include "local/posterior/bounded/design_rule.hpp"
#include "local/posterior/bounded/hull_tree.hpp"
#include "local/posterior/bounded/interpolated.hpp"

namespace locbayes {

/// Multiplicative uniform noise with two unbounded coefficients, from the hull of the rows.
/// `general` takes the windows that are too small to go without a bound.
std::unique_ptr<PolytopePosterior> ceiling_line_posterior(
    const Sample& sample, const LimitRule& rule, const LocalModel& model,
    const DesignRule::Tree& tree, const HullTree& hulls, std::unique_ptr<Posterior> general);

}  // namespace locbayes
