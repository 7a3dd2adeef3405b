#include "methods/grid/layout.hpp"

#include <utility>

#include "support/require.hpp"

namespace locbayes::grid {

Layout::Layout(Shape shape, const std::vector<int>& axes)
    : shape_(std::move(shape)), smoothed_(shape_.size(), axes.empty()) {
  const auto count = static_cast<int>(shape_.size());
  for (const int axis : axes) {
    require(axis >= -count && axis < count, "axes holds ", axis, ", but the array has ", count,
            " axes");
    require(!smoothed_[(axis + count) % count], "axes names axis ", axis, " twice");
    smoothed_[(axis + count) % count] = true;
  }
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    (smoothed_[axis] ? extents_ : series_shape_).push_back(shape_[axis]);
  }
}

Layout::Place Layout::place(std::size_t series, const Shape& strides) const {
  const Shape index = cell_at(static_cast<Offset>(series), series_shape_);
  Place place{0, {}};
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (smoothed_[axis]) {
      place.steps.push_back(strides[axis]);
    } else {
      place.origin += strides[axis] * index[axis - place.steps.size()];
    }
  }
  return place;
}

std::string Layout::name_of(std::size_t series) const {
  const Shape cell = cell_at(place(series).origin, shape_);
  std::string name = "[";
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    name += (axis > 0 ? ", " : "") + (smoothed_[axis] ? ":" : std::to_string(cell[axis]));
  }
  return name + "]";
}

void Layout::refuse_unobserved(std::size_t series) const {
  if (series_count() == 1)
    refuse("array has no observed cell: give at least one that is not NaN, masked or of weight 0");
  refuse("array", name_of(series),
         " has no observed cell, as all are NaN, masked or of weight 0: leave that series out, or "
         "name more axes in axes to fill it in from its neighbours");
}

}  // namespace locbayes::grid
