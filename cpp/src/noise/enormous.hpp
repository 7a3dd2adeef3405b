#pragma once

#include "data/sample.hpp"
#include "noise/row_rules.hpp"

namespace locbayes {

/// A lone reading such as 1e300 sets the sample's unit, and the squares of the others underflow.
/// Under a law to which it makes no difference how far off an outlier is, this brings it in to 1e30
/// times their size, and takes their unit. Any other law refuses it.
void bring_in_enormous_readings(const RowRules& rules, Sample& sample);

}  // namespace locbayes
