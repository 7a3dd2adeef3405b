#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {

bool report_to_python(const Progress& progress) {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  const py::object reporter = py::module_::import("locbayes._core").attr("reporter").attr("get")();
  if (!reporter.is_none()) {
    reporter(progress.pass, progress.done);
    return true;
  }
  const py::module_ threading = py::module_::import("threading");
  return threading.attr("get_ident")().equal(threading.attr("main_thread")().attr("ident"));
}

void register_watch(py::module_& module) {
  const py::object variable = py::module_::import("contextvars").attr("ContextVar");
  module.attr("reporter") = variable("reporter", py::arg("default") = py::none());
}

}  // namespace locbayes::bindings
