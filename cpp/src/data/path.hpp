#pragma once

#include <functional>
#include <vector>

#include "data/sample.hpp"

namespace locbayes {

/// Orders `rows` of the matrix `x` so that each lies near the one before, and any run of them fills
/// a compact region. The order depends neither on the one given nor on the columns' units. Rows at
/// the same point come together, in the order of `tie_break`. `columns` lists them all, in the
/// order in which to cut them.
void order_along_path(Values x, const std::vector<int>& columns,
                      const std::function<bool(Index, Index)>& tie_break, Buffer<Index>& rows,
                      int threads);

}  // namespace locbayes
