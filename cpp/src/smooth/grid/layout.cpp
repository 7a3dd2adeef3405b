#include "smooth/grid/layout.hpp"

#include <algorithm>
#include <utility>

#include "support/require.hpp"

namespace locbayes {

namespace {

bool could_be_colour(std::ptrdiff_t extent) { return extent == 3 || extent == 4; }

int from_zero(int axis, int count, const char* name) {
  require(axis >= -count && axis < count, name, axis, ", but the array has ", count, " axes");
  return (axis + count) % count;
}

std::vector<int> default_axes(const std::vector<std::ptrdiff_t>& shape,
                              std::optional<int> channel) {
  if (shape.size() == 3 && !channel && (could_be_colour(shape[2]) || could_be_colour(shape[0]))) {
    const bool last = could_be_colour(shape[2]);
    refuse("the ", last ? "last" : "first", " axis of the shape ", grid::text_of(shape),
           " is probably colour: give axes=(0, 1, 2) to smooth a volume, or channel_axis=",
           last ? 2 : 0, " for a colour picture");
  }
  std::vector<int> axes;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (axis != channel) axes.push_back(axis);
  }
  require(!channel || !axes.empty(), "channel_axis is the array's only axis: leave it out");
  return axes;
}

}  // namespace

GridAxes resolve_axes(const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes,
                      std::optional<int> channel_axis) {
  const auto count = static_cast<int>(shape.size());
  if (channel_axis) channel_axis = from_zero(*channel_axis, count, "channel_axis is ");
  if (axes.empty()) axes = default_axes(shape, channel_axis);
  for (int& axis : axes) {
    axis = from_zero(axis, count, "axes holds ");
    require(axis != channel_axis, "axes holds ", axis,
            ", which is the channel_axis: leave it out of axes");
  }
  std::sort(axes.begin(), axes.end());
  const auto twice = std::adjacent_find(axes.begin(), axes.end());
  if (twice != axes.end()) refuse("axes names axis ", *twice, " twice: name each once");
  if (count == 3 && axes == std::vector{0, 1} && could_be_colour(shape[2])) channel_axis = 2;
  return {std::move(axes), channel_axis};
}

std::vector<int> smoothed_axes(const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes) {
  return resolve_axes(shape, std::move(axes), std::nullopt).smoothed;
}

namespace grid {

std::string text_of(const MultiIndex& shape) {
  std::string text = "(";
  for (const Offset number : shape) text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  return text + ")";
}

Layout::Layout(MultiIndex shape, const DenoiseOptions& options)
    : shape_(std::move(shape)), smoothed_(shape_.size(), false) {
  const GridAxes axes = resolve_axes(shape_, options.axes, options.channel_axis);
  channel_axis_ = axes.channel;
  for (const int axis : axes.smoothed) smoothed_[axis] = true;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    (smoothed_[axis] ? extents_ : series_shape_).push_back(shape_[axis]);
  }
}

std::size_t Layout::first_channel(std::size_t series) const {
  if (!channel_axis_) return series;
  MultiIndex index = cell_at(static_cast<Offset>(series), series_shape_);
  index[std::count(smoothed_.begin(), smoothed_.begin() + *channel_axis_, false)] = 0;
  return dot(index, steps_of(series_shape_));
}

Offset Layout::index_in_series(Offset index) const {
  const MultiIndex cell = cell_at(index, shape_);
  Offset within = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (smoothed_[axis]) within = within * shape_[axis] + cell[axis];
  }
  return within;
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
