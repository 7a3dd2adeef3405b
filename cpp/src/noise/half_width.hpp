#pragma once

#include "data/sample.hpp"

namespace locbayes {

/// The half-width of additive uniform noise at weight 1. It errs on the wide side, by about two
/// standard errors, since too narrow a band would make every wide window impossible.
double estimate_half_width(const Sample& sample);

}  // namespace locbayes
