// Divides an array into the pictures or volumes that each have a noise of their own, and groups
// those that are fitted together.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/source.hpp"

namespace locbayes::grid {

/// A series, or one of the channels that were found in it.
struct Sheet {
  std::size_t series;
  /// Empty if no cell was observed.
  std::optional<NoiseModel> model{};
};

struct SheetGroup {
  std::vector<std::size_t> sheets;
  /// If there are several.
  std::optional<Components> components{};
};

struct SheetSurvey {
  /// By series.
  std::vector<Sheet> sheets;
  std::vector<SheetGroup> groups;
};

struct DividedArray {
  /// One for each sheet.
  std::vector<Source> sources;
  SheetSurvey survey;
};

/// Each series is one sheet. The survey is the caller's, if there is one.
DividedArray divide_by_series(const GridView& array, const DenoiseOptions& options,
                              const Layout& layout, int threads);

/// The same, but it also finds the planes of a mosaic and the channels of a volume. The pieces of a
/// larger array could not agree on those.
DividedArray divide(const GridView& array, const DenoiseOptions& options, const Layout& layout,
                    int threads);

/// Calls `job(index, threads)` for each of `count` jobs of so many cells. Small ones take a thread
/// each, and larger ones share them all.
void share_threads(std::size_t count, Offset cells, int threads,
                   const std::function<void(std::size_t, int)>& job);

}  // namespace locbayes::grid
