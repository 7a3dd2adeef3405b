#pragma once

#include "data/sample.hpp"

namespace locbayes {

/// The noise's standard deviation at weight 1, from differences between neighbours and within
/// ties. Jumps and sharp peaks hardly move it. It is never below the rounding error of y.
double residual_sd(const Sample& sample);

}  // namespace locbayes
