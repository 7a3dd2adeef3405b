// The rows as the filter takes them: a block at a time, and with the wanted points among them.
#pragma once

#include "structural/model.hpp"

namespace locbayes::structural {

std::size_t block_rows(const Model& model);

/// A block ends in the next one's first row, without its reading.
Buffer<Observation> rows_of_block(Observations rows, std::size_t first, std::size_t length);

struct MergedRows {
  Buffer<Observation> rows;
  /// Of each point, or of the nearest end
  std::vector<std::size_t> places;
};

/// A point between two rows becomes a row without a reading.
MergedRows merge(Observations rows, Values x, double step);

}  // namespace locbayes::structural
