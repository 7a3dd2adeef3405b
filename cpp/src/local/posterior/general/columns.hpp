#pragma once

#include <algorithm>

#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes {

/// Resizes a column that has a value for each of a window's rows. The fresh memory for millions of
/// them can take a second, so it is claimed here, where Ctrl-C is heard.
inline void resize_column(Buffer<double>& column, std::size_t rows) {
  constexpr std::size_t kStep = 1 << 17;
  if (rows > kStep && rows > column.capacity()) {
    Buffer<double> longer(rows + rows / 8);
    for (std::size_t first = 0; first < longer.size(); first += kStep) {
      checkpoint();
      const std::size_t last = std::min(first + kStep, longer.size());
      for (std::size_t i = first; i < last; ++i) longer[i] = i < column.size() ? column[i] : 0;
    }
    column.swap(longer);
  }
  column.resize(rows);
}

}  // namespace locbayes
