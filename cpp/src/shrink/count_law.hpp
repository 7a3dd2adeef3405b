#pragma once

#include <memory>

#include "locbayes/shrink_counts.hpp"
#include "shrink/row_law.hpp"

namespace locbayes::shrinkage {

/// The posterior of each row of `data`, which must outlive it.
std::unique_ptr<RowLaw> count_law(const ShrunkCounts& data);

}  // namespace locbayes::shrinkage
