// Whether several columns of numbers are fitted by tiles, as a table, or by kriging.
#pragma once

#include "data/sample.hpp"

namespace locbayes {

/// Makes the sample a table if that clearly predicts its readings better. A column of two values
/// marks groups, and then the surface must be clearly better.
void choose_table(Sample& sample, int threads);

/// Whether a surface is too rough for its points to resolve, or they are few and often repeated.
bool needs_kriging(const Sample& sample, int threads);

}  // namespace locbayes
