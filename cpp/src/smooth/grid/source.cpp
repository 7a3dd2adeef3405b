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

template <class... Laws>
bool is_any(const Noise& noise) {
  return (std::holds_alternative<Laws>(noise) || ...);
}

const std::vector<double>* amounts_of(const Noise& noise) {
  if (const auto* law = std::get_if<noise::Poisson>(&noise)) return &law->exposure;
  if (const auto* law = std::get_if<noise::Binomial>(&noise)) return &law->trials;
  return nullptr;
}

const char* parameter_name(const Noise& noise) {
  if (is_any<noise::Poisson>(noise)) return "exposure";
  return is_any<noise::Binomial>(noise) ? "trials" : "sd";
}

}  // namespace

void check_shapes(const GridView& array, const DenoiseOptions& options) {
  require(!array.shape.empty(), "array is a single number: give an array of one axis or more");
  require(*std::min_element(array.shape.begin(), array.shape.end()) > 0,
          "array is empty: its shape is ", text_of(array.shape));
  check_view(array, array.shape, "array");
  if (options.weights) check_view(*options.weights, array.shape, "weights");
  if (options.mask) check_view(*options.mask, array.shape, "mask");
  if (const std::vector<double>* values = cell_parameter(options.noise)) {
    require(static_cast<Offset>(values->size()) == cells_in(array.shape),
            parameter_name(options.noise), " has ", values->size(), " values, and the array ",
            cells_in(array.shape), " cells: give one value, or one for each cell");
  }
}

const std::vector<double>* cell_parameter(const Noise& noise) {
  if (const auto* law = std::get_if<noise::Gaussian>(&noise)) {
    return law->row_sd.empty() ? nullptr : &law->row_sd;
  }
  const std::vector<double>* amounts = amounts_of(noise);
  return amounts != nullptr && amounts->size() != 1 ? amounts : nullptr;
}

Noise with_cell_parameter(const Noise& noise, std::vector<double> values) {
  if (is_any<noise::Poisson>(noise)) return noise::Poisson{std::move(values)};
  if (is_any<noise::Binomial>(noise)) return noise::Binomial{std::move(values)};
  return noise::Gaussian{std::get<noise::Gaussian>(noise).sd, std::move(values)};
}

Source::Source(const GridView& array, const DenoiseOptions& options, const Layout& layout,
               std::size_t series)
    : noise_(options.noise),
      per_cell_(cell_parameter(noise_)),
      array_shape_(array.shape),
      counts_(amounts_of(noise_) != nullptr),
      positive_(counts_ || is_any<noise::Gamma, noise::MultiplicativeUniform>(noise_)),
      additive_(!positive_ && !is_any<noise::Custom>(noise_)) {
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
  const bool plain = !positive_ && !is_weighted();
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
  check(additive_ || root == 1, "weights", root,
        "this noise has no scale to divide, so give weights of 0 and 1, or give Poisson an "
        "exposure or Binomial its trials");
  check(!positive_ || y >= 0, "array", y,
        "this noise cannot produce negative readings, so choose an additive law");
  if (root != 1) root = std::sqrt(root);
  if (counts_) {
    const char* name = parameter_name(noise_);
    const double amount = per_cell_ != nullptr ? (*per_cell_)[index] : amounts_of(noise_)->front();
    check(std::abs(y - std::rint(y)) <= 1e-9 * y, "array", y,
          "give whole counts, and their divisor as the exposure or the trials");
    check(amount == 0 || (amount > 1e-100 && amount < 1e100), name, amount,
          "it must be 0 or lie between 1e-100 and 1e100");
    check(amount > 0 || y == 0, name, amount, "the count there is not 0, so correct one of them");
    if (is_any<noise::Binomial>(noise_)) {
      check(amount == std::rint(amount), name, amount, "give whole numbers");
      check(y <= amount * (1 + 1e-9), "array", y,
            "it exceeds trials, so give their number, as in Binomial(trials=…)");
    }
    check(y <= 0x1p53, "array", y, "that is too large to be a count, so check its units");
    root = std::sqrt(amount);
    if (amount > 0) y /= amount;
  } else if (per_cell_ != nullptr) {
    const double sd = (*per_cell_)[index];
    check(sd > 0 && sd < kInfinity, "sd", sd, "it must be positive and finite");
    root /= sd;
  }
}

std::string Source::name_of(Offset index) const { return text_of(cell_at(index, array_shape_)); }

}  // namespace locbayes::grid
