#include "smooth/grid/survey/patches.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

constexpr Offset kWindowSide = kWindowPatches * kPatchSide;
constexpr Offset kWindows = 64;

Offset divide_up(Offset a, Offset b) { return (a + b - 1) / b; }

MultiIndex window_sides(const MultiIndex& shape) {
  MultiIndex sides(shape.size(), shape.size() == 3 ? 2 : 1);
  for (const std::size_t axis : plane_of(shape)) sides[axis] = kWindowSide;
  return sides;
}

// Where windows start along each axis, for about `wanted` of them
std::vector<MultiIndex> window_starts(const MultiIndex& shape, Offset wanted) {
  const MultiIndex sides = window_sides(shape);
  MultiIndex counts(shape.size(), 1);
  for (bool grew = true; grew;) {
    grew = false;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Offset more = std::min(2 * counts[axis], divide_up(shape[axis], sides[axis]));
      if (more == counts[axis] || cells_in(counts) / counts[axis] * more > wanted) continue;
      counts[axis] = more;
      grew = true;
    }
  }
  std::vector<MultiIndex> starts(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Offset spare = std::max<Offset>(shape[axis] - counts[axis] * sides[axis], 0);
    for (Offset k = 0; k < counts[axis]; ++k) {
      // Patches lie on a compressor's blocks, which also start at the first cell.
      const Offset unit = sides[axis] == kWindowSide ? kPatchSide : 1;
      starts[axis].push_back(k * sides[axis] +
                             spare * (2 * k + 1) / (2 * counts[axis]) / unit * unit);
    }
  }
  return starts;
}

void add_slice(const Source& source, const MultiIndex& start, std::size_t window, Offset slice,
               std::vector<SurveyPatch>& patches) {
  const MultiIndex& shape = source.shape();
  const auto [down, across] = plane_of(shape);
  const auto side = [&](std::size_t axis) {
    return shape[axis] < kWindowSide ? shape[axis] / divide_up(shape[axis], kPatchSide)
                                     : kPatchSide;
  };
  const auto room = [&](std::size_t axis) {
    return std::min(kWindowSide, shape[axis] - start[axis]) / side(axis);
  };
  SurveyPatch patch{window, 0, side(down), side(across)};
  std::copy(start.begin(), start.end(), patch.start.begin());
  for (Offset i = 0; i < room(down); ++i) {
    for (Offset j = 0; j < room(across); ++j) {
      patch.place = (slice * kWindowPatches + i) * kWindowPatches + j;
      patch.start[down] = start[down] + i * patch.rows;
      patch.start[across] = start[across] + j * patch.columns;
      read_patch(source, patch);
      if (*std::max_element(patch.root.begin(), patch.root.end()) > 0) patches.push_back(patch);
    }
  }
}

void add_window(const Source& source, MultiIndex start, std::size_t window,
                std::vector<SurveyPatch>& patches) {
  add_slice(source, start, window, 0, patches);
  if (start.size() != 3) return;
  const auto [down, across] = plane_of(source.shape());
  const std::size_t third = 3 - down - across;
  if (++start[third] < source.shape()[third]) add_slice(source, start, window, 1, patches);
}

template <class Visit>
void for_windows(const std::vector<MultiIndex>& starts, const Visit& visit) {
  MultiIndex counts;
  for (const MultiIndex& along : starts) counts.push_back(static_cast<Offset>(along.size()));
  for (Offset index = 0; index < cells_in(counts); ++index) {
    MultiIndex start = cell_at(index, counts);
    for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] = starts[axis][start[axis]];
    visit(start, static_cast<std::size_t>(index));
  }
}

}  // namespace

std::vector<MultiIndex> surveyed_indices(const MultiIndex& shape) {
  std::vector<MultiIndex> indices = window_starts(shape, kWindows);
  const MultiIndex sides = window_sides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    MultiIndex cells;
    for (const Offset start : indices[axis]) {
      for (Offset k = start; k < std::min(start + sides[axis], shape[axis]); ++k)
        cells.push_back(k);
    }
    indices[axis] = cells;
  }
  return indices;
}

void read_patch(const Source& source, SurveyPatch& patch) {
  const auto [down, across] = plane_of(source.shape());
  MultiIndex cell(patch.start.begin(), patch.start.begin() + source.shape().size());
  for (Offset first = 0; first < patch.cells(); first += patch.columns, ++cell[down])
    source.read(cell, across, patch.columns, &patch.given[first], &patch.root[first]);
}

std::vector<SurveyPatch> read_patches(const Source& source) {
  constexpr std::ptrdiff_t kEnough = 16;
  constexpr std::size_t kPlenty = 16 * kWindows;
  std::vector<SurveyPatch> patches;
  patches.reserve(std::min<std::size_t>(kPlenty, cells_in(source.shape())));
  for_windows(window_starts(source.shape(), kWindows),
              [&](const MultiIndex& start, std::size_t window) {
                add_window(source, start, window, patches);
              });
  if (std::count_if(patches.begin(), patches.end(), std::mem_fn(&SurveyPatch::varies)) >= kEnough)
    return patches;

  std::vector<SurveyPatch> found;
  std::size_t blank = 0;
  for_windows(window_starts(source.shape(), cells_in(source.shape())),
              [&](const MultiIndex& start, std::size_t window) {
                checkpoint();
                if (found.size() >= kPlenty + blank) return;
                patches.clear();
                add_window(source, start, window, patches);
                for (const SurveyPatch& patch : patches) {
                  const bool is_blank = !patch.varies();
                  if (is_blank && blank == kPlenty) continue;
                  blank += is_blank ? 1 : 0;
                  found.push_back(patch);
                }
              });
  return found;
}

}  // namespace locbayes::grid
