// Which residuals are outliers, and which are a long tail that belongs to the mean. Curves,
// scattered points and grids each bring their own residuals z, in standard deviations of the noise.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {

/// Gaussian noise on so many readings stays within this |z| in all but a few samples in a hundred.
double outlier_threshold(std::size_t readings);

/// 1 if the noise clearly has a long tail upward, -1 if downward, and else 0.
int long_side(Values z);

/// A few thousand of the values, evenly spread: enough to tell their law.
std::vector<double> thinned(Values values);

}  // namespace locbayes
