// Index arithmetic on grids of any dimension, in row-major order.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include "support/buffer.hpp"

namespace locbayes::grid {

using Offset = std::ptrdiff_t;
/// One number for each axis: extents, steps or a cell's coordinates.
using MultiIndex = std::vector<Offset>;
/// One value for each cell of a block.
using Field = Buffer<float>;

inline Offset two_to(Offset doublings) {
  return static_cast<Offset>(std::size_t{1} << static_cast<unsigned>(doublings));
}

inline Offset cells_in(const MultiIndex& shape) {
  return std::accumulate(shape.begin(), shape.end(), Offset{1}, std::multiplies<>());
}

inline Offset dot(const MultiIndex& a, const MultiIndex& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Offset{0});
}

/// How far apart neighbours lie along each axis.
inline MultiIndex steps_of(const MultiIndex& shape) {
  MultiIndex steps(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) steps[axis - 1] = steps[axis] * shape[axis];
  return steps;
}

inline MultiIndex cell_at(Offset index, const MultiIndex& shape) {
  MultiIndex cell(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    cell[axis] = index % shape[axis];
  }
  return cell;
}

/// The ways from a cell to all that lie within `radius`, itself included.
inline std::vector<MultiIndex> ways_within(double radius, std::size_t axes) {
  const auto reach = static_cast<Offset>(radius);
  const MultiIndex cube(axes, 2 * reach + 1);
  std::vector<MultiIndex> ways;
  for (Offset index = 0; index < cells_in(cube); ++index) {
    MultiIndex way = cell_at(index, cube);
    for (Offset& along : way) along -= reach;
    if (dot(way, way) <= radius * radius) ways.push_back(way);
  }
  return ways;
}

/// The two longest axes, in their own order. All from 32 cells on count as equally long, so that a
/// part of a grid has the same plane as the whole.
inline std::array<std::size_t, 2> plane_of(const MultiIndex& shape) {
  constexpr Offset kLong = 32;
  std::vector<std::size_t> axes(shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  std::stable_sort(axes.begin(), axes.end(), [&](std::size_t a, std::size_t b) {
    return std::min(shape[a], kLong) > std::min(shape[b], kLong);
  });
  return {std::min(axes[0], axes[1]), std::max(axes[0], axes[1])};
}

struct Region {
  MultiIndex first;
  MultiIndex size;

  /// Wider by `margin` on both sides, but still inside a grid of this shape.
  Region widened(const MultiIndex& margin, const MultiIndex& shape) const {
    Region wide = *this;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      wide.first[axis] = std::max<Offset>(first[axis] - margin[axis], 0);
      wide.size[axis] =
          std::min(first[axis] + size[axis] + margin[axis], shape[axis]) - wide.first[axis];
    }
    return wide;
  }

  Offset rows() const { return cells_in(size) / size.back(); }

  /// Calls `visit(cell)` with the first cell of each row from `begin` up to `end`.
  template <class Visit>
  void for_rows(Offset begin, Offset end, const Visit& visit) const {
    MultiIndex cell = cell_at(begin * size.back(), size);
    for (std::size_t axis = 0; axis < size.size(); ++axis) cell[axis] += first[axis];
    for (Offset row = begin; row < end; ++row) {
      visit(cell);
      for (std::size_t axis = size.size() - 1; axis-- > 0;) {
        if (++cell[axis] < first[axis] + size[axis]) break;
        cell[axis] = first[axis];
      }
    }
  }

  template <class Visit>
  void for_rows(const Visit& visit) const {
    for_rows(0, rows(), visit);
  }
};

inline Region whole(const MultiIndex& shape) { return {MultiIndex(shape.size(), 0), shape}; }

/// A grid cut evenly into pieces that hold at most `most_cells` with their margins, where the
/// margins leave room for that.
class Partition {
 public:
  /// Whether margins stop at the grid's border.
  enum Margins { kInside, kPadded };

  Partition(const MultiIndex& shape, const MultiIndex& margin, Offset most_cells, Margins kind)
      : shape_(shape), counts_(shape.size(), 1) {
    for (;;) {
      Offset cells = 1;
      std::size_t longest = 0;
      double most_margins = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Offset side = (shape[axis] + counts_[axis] - 1) / counts_[axis];
        const Offset padded = side + 2 * margin[axis];
        cells *= kind == kInside ? std::min(padded, shape[axis]) : padded;
        const double margins = (side - 1.0) / (margin[axis] + 1.0);
        if (margins > most_margins) {
          most_margins = margins;
          longest = axis;
        }
      }
      // An even number of pieces keeps two threads busy to the end.
      const bool even = size() % 2 == 0 || size() == 1 || kind == kInside;
      if ((cells <= most_cells && even) || most_margins < 1) return;
      ++counts_[longest];
    }
  }

  std::size_t size() const { return cells_in(counts_); }

  Region operator[](std::size_t index) const {
    Region piece{cell_at(static_cast<Offset>(index), counts_), shape_};
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      const Offset place = piece.first[axis];
      piece.first[axis] = place * shape_[axis] / counts_[axis];
      piece.size[axis] = (place + 1) * shape_[axis] / counts_[axis] - piece.first[axis];
    }
    return piece;
  }

 private:
  MultiIndex shape_;
  MultiIndex counts_;
};

}  // namespace locbayes::grid
