#include "locbayes/noise.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <memory>

#include "arrays.hpp"
#include "topics.hpp"

namespace locbayes::bindings {

namespace {

std::vector<double> copy(const Array& values) { return {view(values).begin(), view(values).end()}; }

py::object one_or_many(const std::vector<double>& values) {
  return values.size() == 1 ? py::cast(values[0]) : to_array(values);
}

// A Python function that the core may copy, call and drop without holding the GIL.
struct PythonDensity {
  std::shared_ptr<py::object> function;

  explicit PythonDensity(py::object callable)
      : function(new py::object(std::move(callable)), [](const py::object* held) {
          const py::gil_scoped_acquire gil;
          delete held;
        }) {}

  void operator()(Values y, Values f, Span<double> out) const {
    const py::gil_scoped_acquire gil;
    const auto count = static_cast<py::ssize_t>(y.size());
    const Array result((*function)(Array(count, y.data()), Array(count, f.data())));
    std::copy_n(result.data(), std::min<std::size_t>(result.size(), out.size()), out.begin());
  }
};

}  // namespace

void register_noise(py::module_& module) {
  py::class_<noise::Auto>(module, "Auto").def(py::init<>());
  py::class_<noise::Gaussian>(module, "Gaussian")
      .def(py::init([](std::optional<double> sd) { return noise::Gaussian{sd}; }), py::arg("sd"))
      .def(py::init([](const Array& sd) { return noise::Gaussian{std::nullopt, copy(sd)}; }),
           py::arg("row_sd"))
      .def_property_readonly("sd", [](const noise::Gaussian& law) -> py::object {
        return law.row_sd.empty() ? py::cast(law.sd) : to_array(law.row_sd);
      });
  py::class_<noise::Uniform>(module, "Uniform")
      .def(py::init<std::optional<double>>(), py::arg("half_width"))
      .def_readonly("half_width", &noise::Uniform::half_width);
  py::class_<noise::MultiplicativeUniform>(module, "MultiplicativeUniform").def(py::init<>());
  py::class_<noise::Student>(module, "Student")
      .def(py::init<std::optional<double>, std::optional<double>>(), py::arg("df"),
           py::arg("scale"))
      .def_readonly("df", &noise::Student::df)
      .def_readonly("scale", &noise::Student::scale);
  py::class_<noise::Exponential>(module, "Exponential")
      .def(py::init([](std::optional<double> scale, bool above) {
        return noise::Exponential{scale, above ? noise::Side::kAbove : noise::Side::kBelow};
      }))
      .def_readonly("scale", &noise::Exponential::scale)
      .def_property_readonly("side", [](const noise::Exponential& law) {
        return law.side == noise::Side::kAbove ? "above" : "below";
      });
  py::class_<noise::Poisson>(module, "Poisson")
      .def(py::init([](const Array& exposure, std::optional<double> dispersion) {
        return noise::Poisson{copy(exposure), dispersion};
      }))
      .def_readonly("dispersion", &noise::Poisson::dispersion)
      .def_property_readonly("exposure",
                             [](const noise::Poisson& law) { return one_or_many(law.exposure); });
  py::class_<noise::NegativeBinomial>(module, "NegativeBinomial")
      .def(py::init([](std::optional<double> size, const Array& exposure) {
        return noise::NegativeBinomial{size, copy(exposure)};
      }))
      .def_readonly("size", &noise::NegativeBinomial::size)
      .def_property_readonly(
          "exposure", [](const noise::NegativeBinomial& law) { return one_or_many(law.exposure); });
  py::class_<noise::Gamma>(module, "Gamma")
      .def(py::init<std::optional<double>>(), py::arg("shape"))
      .def_readonly("shape", &noise::Gamma::shape);
  py::class_<noise::Binomial>(module, "Binomial")
      .def(py::init([](const Array& trials, std::optional<double> dispersion) {
        return noise::Binomial{copy(trials), dispersion};
      }))
      .def_readonly("dispersion", &noise::Binomial::dispersion)
      .def_property_readonly("trials",
                             [](const noise::Binomial& law) { return one_or_many(law.trials); });
  py::class_<noise::Quantile>(module, "Quantile")
      .def(py::init<double>(), py::arg("q"))
      .def_readonly("q", &noise::Quantile::q);
  py::class_<noise::Custom>(module, "Custom")
      .def(py::init(
          [](py::object logpdf) { return noise::Custom{PythonDensity(std::move(logpdf))}; }))
      .def_property_readonly("logpdf", [](const noise::Custom& law) {
        return law.logpdf.target<PythonDensity>()->function->attr("logpdf");
      });
  module.def("noise_named", &noise_named);

  py::class_<NoiseFindings>(module, "NoiseFindings")
      .def_readonly("size_ratio", &NoiseFindings::size_ratio)
      .def_readonly("correlation", &NoiseFindings::correlation)
      .def_readonly("rounding", &NoiseFindings::rounding)
      .def_readonly("blur", &NoiseFindings::blur)
      .def_readonly("skewness", &NoiseFindings::skewness)
      .def_readonly("follows_level", &NoiseFindings::follows_level)
      .def_readonly("tie_variance_ratio", &NoiseFindings::tie_variance_ratio)
      .def_readonly("floor", &NoiseFindings::floor)
      .def_readonly("ceiling", &NoiseFindings::ceiling)
      .def_readonly("codes", &NoiseFindings::codes)
      .def_readonly("copies", &NoiseFindings::copies)
      .def_property_readonly("outliers",
                             [](const NoiseFindings& found) { return to_array(found.outliers); });
}

}  // namespace locbayes::bindings
