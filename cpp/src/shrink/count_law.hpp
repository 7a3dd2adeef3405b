#pragma once

#include <memory>

#include "locbayes/shrink.hpp"
#include "shrink/count_rows.hpp"
#include "shrink/row_law.hpp"

namespace locbayes::shrinkage {

/// The posterior of each row's rate, whose sign is that of its distance from `usual_rate`.
std::unique_ptr<RowLaw> count_law(const PriorMixture& mixture, const CountRows& rows,
                                  double usual_rate);

}  // namespace locbayes::shrinkage
