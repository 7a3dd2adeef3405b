#include "locbayes/methods.hpp"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {

void register_methods(py::module_& module) {
  using Optional = std::optional<double>;
  using Sides = std::vector<double>;
  py::native_enum<Rho>(module, "Rho", "enum.Enum")
      .value("calibrated", Rho::kCalibrated)
      .value("theory", Rho::kTheory)
      .finalize();
  py::class_<Window>(module, "Window")
      .def(py::init<double, int, double, Optional, Sides>())
      .def_readonly("h", &Window::h)
      .def_readonly("degree", &Window::degree)
      .def_readonly("m", &Window::m)
      .def_readonly("bound", &Window::bound)
      .def_readonly("sides", &Window::sides);
  py::class_<Minimax>(module, "Minimax").def(py::init<double, double, double, Optional>());
  py::class_<Lepski>(module, "Lepski")
      .def(py::init<int, std::variant<Rho, double>, double, Optional, Optional, Sides>())
      .def_readonly("degree", &Lepski::degree)
      .def_readonly("rho", &Lepski::rho)
      .def_readonly("m", &Lepski::m)
      .def_readonly("bound", &Lepski::bound)
      .def_readonly("h_max", &Lepski::h_max)
      .def_readonly("sides", &Lepski::sides);
  py::class_<Tilings>(module, "Tilings")
      .def(py::init<int, Optional>())
      .def_readonly("max_degree", &Tilings::max_degree)
      .def_readonly("min_width", &Tilings::min_width);
  module.def("default_method", [] { return Method{}; });
}

}  // namespace locbayes::bindings
