#include "locbayes/regress.hpp"

#include <pybind11/stl.h>

#include <array>
#include <optional>

#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {
namespace {

// A read-only array over one of the fit's own columns, which keeps the fit alive.
template <class T>
auto column(Span<const T> (Fit::*getter)() const) {
  return [getter](const py::object& self) {
    const auto& fit = self.cast<const Fit&>();
    const Span<const T> values = without_gil([&] { return (fit.*getter)(); });
    py::array_t<T> array(static_cast<py::ssize_t>(values.size()), values.data(), self);
    array.attr("setflags")(false);
    return array;
  };
}

auto to_arrays(Points points) {
  return std::pair(to_array(std::move(points.x)), to_array(std::move(points.y)));
}

auto to_arrays(Interval band) {
  return std::pair(to_array(std::move(band.low)), to_array(std::move(band.high)));
}

}  // namespace

void register_regress(py::module_& module) {
  py::class_<Period>(module, "Period")
      .def(py::init([](double length, std::vector<double> x, std::vector<double> time) {
        return Period{length, {std::move(x), std::move(time)}};
      }));

  py::class_<Fit>(module, "Fit")
      .def_property_readonly("dimensions", &Fit::dimensions)
      .def_property_readonly("estimate", column(&Fit::estimate))
      .def_property_readonly("std", column(&Fit::std))
      .def_property_readonly("bandwidth", column(&Fit::bandwidth))
      .def_property_readonly("violated", column(&Fit::violated))
      .def_property_readonly("noise", &Fit::noise, py::return_value_policy::copy)
      .def_property_readonly("findings", &Fit::findings, py::return_value_policy::copy)
      .def("noise_sd",
           [](const Fit& fit) { return to_array(without_gil([&] { return fit.noise_sd(); })); })
      .def("noise_sd_at",
           [](const Fit& fit, const Array& x) {
             return to_array(without_gil([&] { return fit.noise_sd(view(x)); }));
           })
      .def_property_readonly("method", &Fit::method, py::return_value_policy::copy)
      .def("inputs", [](const Fit& fit) { return to_arrays(fit.inputs()); })
      .def("data", [](const Fit& fit) { return to_arrays(fit.data()); })
      .def("predict",
           [](const Fit& fit, const Array& x, int derivative) {
             return to_array(without_gil([&] { return fit.predict(view(x), derivative); }));
           })
      .def("interval",
           [](const Fit& fit, const std::optional<Array>& x, double level) {
             return to_arrays(without_gil(
                 [&] { return x ? fit.interval(view(*x), level) : fit.interval(level); }));
           })
      .def("reading_interval",
           [](const Fit& fit, const std::optional<Array>& x, double level) {
             return to_arrays(without_gil([&] {
               return x ? fit.reading_interval(view(*x), level) : fit.reading_interval(level);
             }));
           })
      .def("predict_reading",
           [](const Fit& fit, const Array& x) {
             return to_array(without_gil([&] { return fit.predict_reading(view(x)); }));
           })
      .def("derivative_interval",
           [](const Fit& fit, const Array& x, int order, double level) {
             return to_arrays(
                 without_gil([&] { return fit.derivative_interval(view(x), order, level); }));
           })
      .def("simultaneous_interval",
           [](const Fit& fit, const Array& x, double level) {
             return to_arrays(
                 without_gil([&] { return fit.simultaneous_interval(view(x), level); }));
           })
      .def("draws",
           [](const Fit& fit, const Array& x, std::size_t count, std::uint64_t seed) {
             return to_array(without_gil([&] { return fit.draws(view(x), count, seed); }));
           })
      .def("effect",
           [](const Fit& fit, int column, std::optional<int> other) {
             Effect effect = without_gil(
                 [&] { return other ? fit.effect(column, *other) : fit.effect(column); });
             return std::tuple(to_array(std::move(effect.x)), to_array(std::move(effect.estimate)),
                               to_array(std::move(effect.std)));
           })
      .def("importance",
           [](const Fit& fit) { return to_array(without_gil([&] { return fit.importance(); })); })
      .def("periods", &Fit::periods)
      .def("trend",
           [](const Fit& fit) { return to_array(without_gil([&] { return fit.trend(); })); })
      .def("cycle",
           [](const Fit& fit, std::size_t index) {
             return to_array(without_gil([&] { return fit.cycle(index); }));
           })
      .def("changes",
           [](const Fit& fit) {
             std::vector<std::array<double, 3>> rows;
             for (const Change& change : without_gil([&] { return fit.changes(); })) {
               rows.push_back(
                   {change.location, static_cast<double>(change.kind), change.probability});
             }
             return rows;
           })
      .def("jumps",
           [](const Fit& fit) {
             std::vector<std::array<double, 3>> rows;
             for (const Jump& jump : without_gil([&] { return fit.jumps(); })) {
               rows.push_back({jump.location, jump.size, jump.probability});
             }
             return rows;
           })
      .def("coefficients", [](const Fit& fit, const Array& x) {
        return to_array(without_gil([&] { return fit.coefficients(view(x)); }));
      });

  module.def("regress", [](const Array& x, const Array& y, const Noise& noise, const Method& method,
                           const std::optional<Array>& weights, int threads,
                           const std::optional<std::vector<Period>>& periods,
                           const std::vector<Period>& calendar, const std::vector<int>& shape,
                           const std::vector<int>& categories, const std::vector<int>& increasing,
                           const std::vector<int>& decreasing) {
    RegressOptions options{noise,     method,     weights ? view(*weights) : Values{},
                           threads,   periods,    calendar,
                           {},        categories, increasing,
                           decreasing};
    for (const int kind : shape) options.shape.push_back(static_cast<Shape>(kind));
    const auto dimensions = static_cast<int>(x.ndim() == 2 ? x.shape(1) : 1);
    return without_gil([&] { return regress(view(x), dimensions, view(y), options); });
  });
}

}  // namespace locbayes::bindings
