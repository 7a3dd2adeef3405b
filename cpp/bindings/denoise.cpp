#include "locbayes/denoise.hpp"

#include <pybind11/stl.h>

#include <optional>
#include <type_traits>

#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {
namespace {

// `array` is aligned, and of one of the view's types.
template <std::size_t kIndex = 0>
GridView grid_view(const py::array& array) {
  if constexpr (kIndex == std::variant_size_v<GridView::Pointer>) {
    throw py::type_error("array must hold real numbers");
  } else {
    using Alternative = std::variant_alternative_t<kIndex, GridView::Pointer>;
    using Element = std::remove_const_t<std::remove_pointer_t<Alternative>>;
    if (!py::isinstance<py::array_t<Element>>(array)) return grid_view<kIndex + 1>(array);
    GridView grid{static_cast<Alternative>(array.data())};
    for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
      grid.shape.push_back(array.shape(axis));
      grid.strides.push_back(array.strides(axis) / array.itemsize());
    }
    return grid;
  }
}

// The core's survey is opaque, and pybind11 binds only complete types.
struct SurveyHandle {
  std::shared_ptr<const NoiseSurvey> found;
};

template <class Job>
auto on_grid(Job job) {
  return [job](const py::array& array, const std::optional<py::array>& mask,
               const std::optional<py::array>& weights, Noise noise, const Method& method,
               std::vector<int> axes, std::optional<int> channel_axis, int threads,
               const std::optional<SurveyHandle>& survey) {
    DenoiseOptions options{std::move(noise), method, std::move(axes)};
    if (weights) options.weights = grid_view(*weights);
    if (mask) options.mask = grid_view(*mask);
    if (survey) options.survey = survey->found;
    options.threads = threads;
    options.channel_axis = channel_axis;
    const GridView grid = grid_view(array);
    return without_gil([&] { return job(grid, options); });
  };
}

auto table(std::vector<double> (Denoised::*getter)() const) {
  return [getter](const Denoised& fit) {
    return to_array(without_gil([&] { return (fit.*getter)(); }));
  };
}

}  // namespace

void register_denoise(py::module_& module) {
  const auto release = py::call_guard<py::gil_scoped_release>();
  py::class_<Denoised>(module, "Denoised")
      .def("estimate",
           [](const py::object& self) {
             const Values values = self.cast<const Denoised&>().estimate();
             return Array(static_cast<py::ssize_t>(values.size()), values.data(), self);
           })
      .def("std", table(&Denoised::std))
      .def("bandwidth", table(&Denoised::bandwidth))
      .def("noise_sd", table(&Denoised::noise_sd))
      .def("interval",
           [](const Denoised& fit, double level) {
             Interval band = without_gil([&] { return fit.interval(level); });
             return std::pair(to_array(std::move(band.low)), to_array(std::move(band.high)));
           })
      .def("limits", &Denoised::limits)
      .def("noise", &Denoised::noise, release)
      .def("findings", &Denoised::findings, release)
      .def("series_fit", [](const Denoised& fit, std::size_t series) {
        return without_gil([&] { return fit.series_fit(series); });
      });

  const py::class_<SurveyHandle> survey(module, "NoiseSurvey");
  module.def("denoise", on_grid(&denoise));
  module.def("survey_noise", on_grid([](const GridView& grid, const DenoiseOptions& options) {
               return SurveyHandle{survey_noise(grid, options)};
             }));
  module.def("resolve_axes", [](const std::vector<std::ptrdiff_t>& shape, std::vector<int> axes,
                                std::optional<int> channel_axis) {
    GridAxes found = resolve_axes(shape, std::move(axes), channel_axis);
    return std::pair(std::move(found.smoothed), found.channel);
  });
  module.def("survey_cells", &survey_cells);
  module.def("overlap", &overlap);
}

}  // namespace locbayes::bindings
