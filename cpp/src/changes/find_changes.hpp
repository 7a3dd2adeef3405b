// Where a series changes its level, its slope or its spread.
#pragma once

#include <vector>

#include "data/sample.hpp"
#include "locbayes/regress.hpp"

namespace locbayes {

/// `sample` has one dimension and no cycles. The changes rise in x, and depend on the sample alone.
std::vector<Change> find_changes(const Sample& sample);

}  // namespace locbayes
