#include "smooth/grid/source.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {
namespace {

void check_view(const GridView& view, const MultiIndex& shape, const char* name) {
  require(view.shape == shape, name, " has the shape ", text_of(view.shape), ", and the array ",
          text_of(shape), ": give one value for each cell");
  require(view.strides.empty() || view.strides.size() == shape.size(), name,
          " must have one stride for each axis, or none");
  require(std::visit([](const auto* data) { return data != nullptr; }, view.data), name,
          " points to no data");
}

}  // namespace

void check_shapes(const GridView& array, const DenoiseOptions& options) {
  require(!array.shape.empty(), "array is a single number: give an array of one axis or more");
  require(*std::min_element(array.shape.begin(), array.shape.end()) > 0,
          "array is empty: its shape is ", text_of(array.shape));
  check_view(array, array.shape, "array");
  if (options.weights) check_view(*options.weights, array.shape, "weights");
  if (options.mask) check_view(*options.mask, array.shape, "mask");
  if (const RowRules rules = rules_of(options.noise); rules.has_row_parameter()) {
    require(static_cast<Offset>(rules.parameter->size()) == cells_in(array.shape),
            rules.parameter_name, " has ", rules.parameter->size(), " values, and the array ",
            cells_in(array.shape), " cells: give one value, or one for each cell");
  }
}

Source::Source(const GridView& array, const DenoiseOptions& options, const Layout& layout,
               std::size_t series)
    : rules_(rules_of(options.noise)), array_shape_(array.shape) {
  const auto squeezed = [&](const MultiIndex& values) {
    MultiIndex kept;
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      if (layout.extents()[axis] > 1) kept.push_back(values[axis]);
    }
    return kept.empty() ? MultiIndex{values[0]} : kept;
  };
  const auto place_in = [&](const MultiIndex& strides) {
    const Layout::Placement place =
        layout.place(series, strides.empty() ? steps_of(array.shape) : strides);
    return Layout::Placement{place.origin, squeezed(place.steps)};
  };
  shape_ = squeezed(layout.extents());
  place_ = place_in({});
  readings_ = {array.data, place_in(array.strides)};
  if (options.weights) weights_ = {options.weights->data, place_in(options.weights->strides)};
  if (options.mask) mask_ = {options.mask->data, place_in(options.mask->strides)};
}

std::vector<Layout::Placement*> Source::placements() {
  std::vector<Layout::Placement*> all{&place_, &readings_.place};
  if (weights_) all.push_back(&weights_->place);
  if (mask_) all.push_back(&mask_->place);
  return all;
}

Source Source::slice(std::size_t axis, Offset index) const {
  Source part = *this;
  part.shape_.erase(part.shape_.begin() + static_cast<Offset>(axis));
  for (Layout::Placement* place : part.placements()) {
    place->origin += index * place->steps[axis];
    place->steps.erase(place->steps.begin() + static_cast<Offset>(axis));
  }
  return part;
}

Source Source::every_other(const MultiIndex& first) const {
  Source part = *this;
  for (std::size_t axis = 0; axis < first.size(); ++axis)
    part.shape_[axis] = (shape_[axis] - first[axis] + 1) / 2;
  for (Layout::Placement* place : part.placements()) {
    place->origin = (*place)(first);
    for (Offset& step : place->steps) step *= 2;
  }
  return part;
}

void Source::View::read(const MultiIndex& cell, std::size_t axis, Offset count, double* out) const {
  const Offset step = place.steps[axis];
  std::visit(
      [&](const auto* values) {
        values += place(cell);
        for (Offset i = 0; i < count; ++i) out[i] = static_cast<double>(values[i * step]);
      },
      data);
}

void Source::read_raw(const MultiIndex& cell, std::size_t axis, Offset count, double* y,
                      double* weight) const {
  readings_.read(cell, axis, count, y);
  if (mask_) {
    mask_->read(cell, axis, count, weight);
    for (Offset i = 0; i < count; ++i) {
      if (weight[i] != 0) y[i] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  if (weights_) {
    weights_->read(cell, axis, count, weight);
  } else {
    std::fill_n(weight, count, 1.0);
  }
}

void Source::read(const MultiIndex& cell, std::size_t axis, Offset count, double* y,
                  double* root) const {
  read_raw(cell, axis, count, y, root);
  const Offset first = place_(cell);
  const bool plain = rules_.support <= Support::kAny && !is_weighted();
  for (Offset i = 0; i < count; ++i) {
    if (plain && std::abs(y[i]) < kInfinity) continue;
    if (std::isnan(y[i]) || root[i] == 0) {
      root[i] = 0;
    } else {
      apply_law(first + i * place_.steps[axis], y[i], root[i]);
    }
    if (root[i] == 0) y[i] = 0;
  }
}

// `root` comes in as the caller's weight.
void Source::apply_law(Offset index, double& y, double& root) const {
  const auto check = [&](bool holds, const char* what, double value, const char* why) {
    if (!holds) refuse(what, " is ", value, " at cell ", name_of(index), ": ", why);
  };
  check(std::isfinite(y), "array", y, "mark a cell that was not observed with NaN");
  check(root > 0 && root < kInfinity, "weights", root, "give finite weights of 0 or more");
  const GivenRow row{y, root, rules_.parameter_at(index)};
  if (rules_.fault(row) != RowFault::kNone)
    rules_.refuse_row(row, "array", "cell " + name_of(index));
  if (rules_.has_counts()) {
    root = std::sqrt(row.parameter);
    if (row.parameter > 0) y /= row.parameter;
  } else {
    root = std::sqrt(root) / row.parameter;
  }
}

std::string Source::name_of(Offset index) const { return text_of(cell_at(index, array_shape_)); }

}  // namespace locbayes::grid
