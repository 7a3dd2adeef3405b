// NumPy arrays to and from the core's views and vectors, without copies.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <utility>
#include <vector>

#include "locbayes/span.hpp"
#include "locbayes/watch.hpp"

namespace locbayes::bindings {

namespace py = pybind11;

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;

inline Values view(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// An array that takes over `values`.
template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  const std::vector<T>* kept = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

/// Raises a pending KeyboardInterrupt, and passes `progress` to the function in `_core.reporter`.
/// Returns false if this thread has neither signals nor a reporter, and need not ask again.
bool report_to_python(const Progress& progress);

/// Runs `job` while other Python threads go on. Ctrl-C stops it.
template <class Job>
auto without_gil(const Job& job) {
  const Watch watch([wanted = true](const Progress& progress) mutable {
    wanted = wanted && report_to_python(progress);
  });
  const py::gil_scoped_release released;
  return job();
}

}  // namespace locbayes::bindings
