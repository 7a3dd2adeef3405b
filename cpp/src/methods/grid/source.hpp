// Reads the caller's array as it is held, one run of cells at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "locbayes/denoise.hpp"
#include "methods/grid/shape.hpp"

namespace locbayes::grid {

/// How an array's axes divide into those that are smoothed and those that count series.
class Layout {
 public:
  Layout(Shape shape, const std::vector<int>& axes);

  const Shape& shape() const { return shape_; }
  /// The shape of one series.
  const Shape& extents() const { return extents_; }
  std::size_t series_count() const { return cells_in(series_shape_); }

  /// Where the cells of one series lie in an array with these strides.
  struct Place {
    Offset origin;
    Shape steps;

    Offset operator()(const Shape& cell) const { return origin + dot(cell, steps); }
  };
  Place place(std::size_t series, const Shape& strides) const;
  /// The same in an array that is held row by row.
  Place place(std::size_t series) const { return place(series, steps_of(shape_)); }

  /// Calls `visit(i, index)` for the cells of a series in turn, with their index in such an array.
  template <class Visit>
  void for_cells(std::size_t series, const Visit& visit) const {
    const Place at = place(series);
    std::size_t i = 0;
    whole(extents_).for_rows([&](const Shape& cell) {
      const Offset first = at(cell);
      for (Offset k = 0; k < extents_.back(); ++k) visit(i++, first + k * at.steps.back());
    });
  }

  /// Such as "[:, :, 2]".
  std::string name_of(std::size_t series) const;

 private:
  Shape shape_;
  std::vector<bool> smoothed_;
  Shape extents_;
  Shape series_shape_;
};

/// Refuses views and parameters that do not fit the array's shape.
void check_shapes(const GridView& array, const DenoiseOptions& options);

/// A law's parameter that has one value for each cell, or null.
const std::vector<double>* cell_parameter(const Noise& noise);
/// The same law with other values for that parameter.
Noise with_cell_parameter(const Noise& noise, std::vector<double> values);

/// One series of the caller's array, without its axes of extent 1.
class Source {
 public:
  Source(const GridView& array, const DenoiseOptions& options, const Layout& layout,
         std::size_t series);

  const Shape& shape() const { return shape_; }
  /// Where its cells lie among the results.
  const Layout::Place& place() const { return place_; }
  /// Whether observed cells may differ in precision.
  bool is_weighted() const { return weights_ || per_cell_ != nullptr; }

  /// `count` cells from `cell` on along an axis, as given. A masked cell reads as NaN.
  void read_raw(const Shape& cell, std::size_t axis, Offset count, double* y, double* weight) const;

  /// The same, checked against the law. Counts become rates. `root` is the square root of the
  /// precision, from weights, sd, exposure and trials. It is 0, as is y, where nothing was
  /// observed.
  void read(const Shape& cell, std::size_t axis, Offset count, double* y, double* root) const;

 private:
  struct View {
    GridView::Pointer data;
    Layout::Place place;

    void read(const Shape& cell, std::size_t axis, Offset count, double* out) const;
  };
  void apply_law(Offset index, double& y, double& root) const;
  std::string name_of(Offset index) const;

  const Noise& noise_;
  const std::vector<double>* per_cell_;
  Shape array_shape_;
  Shape shape_;
  Layout::Place place_;
  View readings_;
  std::optional<View> weights_;
  std::optional<View> mask_;
  bool counts_;
  bool positive_;
  bool additive_;
};

}  // namespace locbayes::grid
