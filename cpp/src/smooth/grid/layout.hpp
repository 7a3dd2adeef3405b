// Where each series lies in an array.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "locbayes/denoise.hpp"
#include "smooth/grid/shape.hpp"

namespace locbayes::grid {

/// Such as "(3, 4)".
std::string text_of(const MultiIndex& shape);

/// How an array's axes divide into those that are smoothed and those that count series.
class Layout {
 public:
  Layout(MultiIndex shape, const DenoiseOptions& options);

  const MultiIndex& shape() const { return shape_; }
  /// The shape of one series.
  const MultiIndex& extents() const { return extents_; }
  std::size_t series_count() const { return cells_in(series_shape_); }
  bool has_channels() const { return channel_axis_.has_value(); }
  /// The first of the series that are channels of the same picture.
  std::size_t first_channel(std::size_t series) const;
  /// From a cell's index in the array to that in its series.
  Offset index_in_series(Offset index) const;

  /// Where the cells of one series lie in an array with these strides.
  struct Placement {
    Offset origin;
    MultiIndex steps;

    Offset operator()(const MultiIndex& cell) const { return origin + dot(cell, steps); }
  };
  Placement place(std::size_t series, const MultiIndex& strides) const;
  /// The same in an array that is held row by row.
  Placement place(std::size_t series) const { return place(series, steps_of(shape_)); }

  /// Calls `visit(i, index)` for the cells of a series in turn, with their index in such an array.
  template <class Visit>
  void for_cells(std::size_t series, const Visit& visit) const {
    const Placement at = place(series);
    std::size_t i = 0;
    whole(extents_).for_rows([&](const MultiIndex& cell) {
      const Offset first = at(cell);
      for (Offset k = 0; k < extents_.back(); ++k) visit(i++, first + k * at.steps.back());
    });
  }

  /// Such as "[:, :, 2]".
  std::string name_of(std::size_t series) const;
  [[noreturn]] void refuse_unobserved(std::size_t series) const;

 private:
  MultiIndex shape_;
  std::vector<bool> smoothed_;
  std::optional<int> channel_axis_;
  MultiIndex extents_;
  MultiIndex series_shape_;
};

}  // namespace locbayes::grid
