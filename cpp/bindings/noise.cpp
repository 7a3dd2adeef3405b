#include "locbayes/noise.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {

void register_noise(py::module_& module) {
  py::class_<noise::Auto>(module, "Auto").def(py::init<>());
  py::class_<noise::Gaussian>(module, "Gaussian")
      .def(py::init([](std::optional<double> sd) { return noise::Gaussian{sd}; }), py::arg("sd"))
      .def(py::init([](const Array& sd) {
             return noise::Gaussian{std::nullopt, {view(sd).begin(), view(sd).end()}};
           }),
           py::arg("row_sd"))
      .def_property_readonly("sd", [](const noise::Gaussian& law) -> py::object {
        return law.row_sd.empty() ? py::cast(law.sd) : to_array(law.row_sd);
      });
  py::class_<noise::Uniform>(module, "Uniform")
      .def(py::init<std::optional<double>>(), py::arg("half_width"))
      .def_readonly("half_width", &noise::Uniform::half_width);
  py::class_<noise::MultiplicativeUniform>(module, "MultiplicativeUniform").def(py::init<>());
  module.def("noise_named", &noise_named);
}

}  // namespace locbayes::bindings
