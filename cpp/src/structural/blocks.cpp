#include "structural/blocks.hpp"

#include <algorithm>

#include "support/simd.hpp"

namespace locbayes::structural {

std::size_t block_rows(const Model& model) { return std::max<std::size_t>(512, 16 * model.size()); }

Buffer<Observation> rows_of_block(Observations rows, std::size_t first, std::size_t length) {
  const std::size_t last = std::min(first + length + 1, rows.size());
  Buffer<Observation> block(rows.begin() + first, rows.begin() + last);
  if (block.size() > length) block.back().outlier = kInfinity;
  return block;
}

// A jump lies halfway across a step, and anywhere in a gap.
MergedRows merge(Observations rows, Values x, double step) {
  MergedRows merged;
  merged.rows.reserve(rows.size());
  std::size_t q = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Observation row = rows[i];
    for (; i > 0 && q < x.size() && x[q] < row.x; ++q) {
      const double width = row.x - rows[i - 1].x;
      const double part = (x[q] - rows[i - 1].x) / width;
      const double left = rows[i].jump * (width > 1.5 * step ? 1 - part : part < 0.5 ? 1 : 0);
      merged.places.push_back(merged.rows.size());
      merged.rows.push_back({x[q], 0, 1, 0, row.volatility, kInfinity, row.jump - left});
      row.jump = left;
    }
    for (; q < x.size() && (x[q] <= row.x || i + 1 == rows.size()); ++q)
      merged.places.push_back(merged.rows.size());
    merged.rows.push_back(row);
  }
  return merged;
}

}  // namespace locbayes::structural
