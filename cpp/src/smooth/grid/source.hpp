// Reads the caller's array as it is held, one run of cells at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "locbayes/denoise.hpp"
#include "noise/registry.hpp"
#include "smooth/grid/layout.hpp"

namespace locbayes::grid {

/// Refuses views and parameters that do not fit the array's shape.
void check_shapes(const GridView& array, const DenoiseOptions& options);

/// One series of the caller's array, without its axes of extent 1.
class Source {
 public:
  Source(const GridView& array, const DenoiseOptions& options, const Layout& layout,
         std::size_t series);

  const MultiIndex& shape() const { return shape_; }
  /// Where its cells lie among the results.
  const Layout::Placement& place() const { return place_; }
  /// Whether observed cells may differ in precision.
  bool is_weighted() const { return weights_ || rules_.has_row_parameter(); }

  /// The cells at one index along an axis.
  Source slice(std::size_t axis, Offset index) const;
  /// Every other cell along each axis, from this one on.
  Source every_other(const MultiIndex& first) const;

  /// `count` cells from `cell` on along an axis, as given. A masked cell reads as NaN.
  void read_raw(const MultiIndex& cell, std::size_t axis, Offset count, double* y,
                double* weight) const;

  /// The same, checked against the law. Counts become rates. `root` is the square root of the
  /// precision, from weights, sd, exposure and trials. It is 0, as is y, where nothing was
  /// observed.
  void read(const MultiIndex& cell, std::size_t axis, Offset count, double* y, double* root) const;

 private:
  struct View {
    GridView::Pointer data;
    Layout::Placement place;

    void read(const MultiIndex& cell, std::size_t axis, Offset count, double* out) const;
  };
  std::vector<Layout::Placement*> placements();
  void apply_law(Offset index, double& y, double& root) const;
  std::string name_of(Offset index) const;

  RowRules rules_;
  MultiIndex array_shape_;
  MultiIndex shape_;
  Layout::Placement place_;
  View readings_;
  std::optional<View> weights_;
  std::optional<View> mask_;
};

}  // namespace locbayes::grid
