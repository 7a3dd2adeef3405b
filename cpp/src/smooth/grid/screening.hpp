// Brings one block of the caller's array into the model's units, without its outliers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/source.hpp"
#include "smooth/grid/stages/readings.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {

/// Calls `visit(cell, y, root)` for the rows of a region of the source, on several threads.
template <class Visit>
void read_rows(const Source& source, const Region& region, int threads, const Visit& visit) {
  const Offset length = region.size.back();
  const Offset rows = 1 + 16'384 / length;
  parallel_for((region.rows() + rows - 1) / rows, threads, [&](std::size_t task) {
    std::vector<double> y(length), root(length);
    const Offset first = static_cast<Offset>(task) * rows;
    region.for_rows(first, std::min(first + rows, region.rows()), [&](const MultiIndex& cell) {
      source.read(cell, cell.size() - 1, length, y.data(), root.data());
      visit(cell, y, root);
    });
  });
}

/// Where the cells of a region lie in its fields.
Layout::Placement place_in(const Region& region);

struct Screened {
  BlockReadings readings;
  /// Empty if none were looked for.
  std::vector<std::uint8_t> outlier;
  /// The factor on the noise's sd, if it varies with the place.
  Field scale;
};

Screened read_block(const Source& source, const Region& region, const NoiseModel& model,
                    Workspace& workspace);

}  // namespace locbayes::grid
