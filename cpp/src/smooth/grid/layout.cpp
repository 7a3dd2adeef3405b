#include "smooth/grid/layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "locbayes/denoise.hpp"
#include "support/require.hpp"

namespace locbayes {

std::vector<int> smoothed_axes(const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes) {
  const auto count = static_cast<int>(shape.size());
  if (axes.empty()) {
    if (count == 3 && (shape[2] == 3 || shape[2] == 4)) {
      refuse("the last axis of the shape ", grid::text_of(shape),
             " is probably colour: give axes=(0, 1) to smooth each channel, or axes=(0, 1, 2) to "
             "smooth a volume");
    }
    axes.resize(count);
    std::iota(axes.begin(), axes.end(), 0);
  }
  for (int& axis : axes) {
    require(axis >= -count && axis < count, "axes holds ", axis, ", but the array has ", count,
            " axes");
    axis = (axis + count) % count;
  }
  std::sort(axes.begin(), axes.end());
  const auto twice = std::adjacent_find(axes.begin(), axes.end());
  if (twice != axes.end()) refuse("axes names axis ", *twice, " twice: name each once");
  return axes;
}

namespace grid {

std::string text_of(const MultiIndex& shape) {
  std::string text = "(";
  for (const Offset number : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  return text + ")";
}

Layout::Layout(MultiIndex shape, const std::vector<int>& axes)
    : shape_(std::move(shape)), smoothed_(shape_.size(), false) {
  for (const int axis : smoothed_axes(shape_, axes)) smoothed_[axis] = true;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    (smoothed_[axis] ? extents_ : series_shape_).push_back(shape_[axis]);
  }
}

Layout::Placement Layout::place(std::size_t series, const MultiIndex& strides) const {
  const MultiIndex index = cell_at(static_cast<Offset>(series), series_shape_);
  Placement place{0, {}};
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
  const MultiIndex cell = cell_at(place(series).origin, shape_);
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

}  // namespace grid
}  // namespace locbayes
