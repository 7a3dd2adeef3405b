#include "locbayes/shrink.hpp"

#include <pybind11/stl.h>

#include <optional>
#include <tuple>

#include "arrays.hpp"
#include "locbayes/james_stein.hpp"
#include "locbayes/shrink_counts.hpp"
#include "topics.hpp"

namespace locbayes::bindings {
namespace {

using OptionalArray = std::optional<Array>;

Values view_or_empty(const OptionalArray& array) { return array ? view(*array) : Values{}; }

// An array over one of a result's own vectors, which keeps the result alive.
template <class Result>
auto member_array(std::vector<double> Result::* member) {
  return [member](const py::object& self) {
    const std::vector<double>& values = self.cast<const Result&>().*member;
    return py::array_t<double>(static_cast<py::ssize_t>(values.size()), values.data(), self);
  };
}

// What pickle does by itself from protocol 2 on. Below that, pybind11's default aborts.
py::tuple reduce_by_state(const py::object& self) {
  return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"),
                        py::make_tuple(py::type::of(self)), self.attr("__getstate__")());
}

// Binds a struct by its fields, and pickles it as the tuple of them, whose order is thus fixed.
// New fields go last, and keep their defaults where an earlier release stored none.
template <class Record, class... Fields>
void bind_record(py::module_& module, const char* name,
                 std::pair<const char*, Fields Record::*>... fields) {
  py::class_<Record> record(module, name);
  (record.def_readonly(fields.first, fields.second), ...);
  record.def(py::pickle(
      [=](const Record& value) -> py::tuple { return py::make_tuple(value.*(fields.second)...); },
      [=](const py::tuple& state) {
        Record value;
        std::size_t read = 0;
        ((read < state.size() ? void(value.*(fields.second) = state[read++].template cast<Fields>())
                              : void()),
         ...);
        return value;
      }));
  record.def("__reduce__", &reduce_by_state);
}

void register_priors(py::module_& module) {
  using std::pair;
  using Part = PriorComponent;
  bind_record(module, "PriorComponent", pair("weight", &Part::weight), pair("mean", &Part::mean),
              pair("sd", &Part::sd), pair("uniform", &Part::uniform),
              pair("blurred_atom", &Part::blurred_atom));
  bind_record(module, "PriorTrend", pair("coefficients", &PriorTrend::coefficients),
              pair("origin", &PriorTrend::origin),
              pair("covariance_root", &PriorTrend::covariance_root));
  bind_record(module, "Prior", pair("families", &Prior::families), pair("target", &Prior::target),
              pair("target_was_given", &Prior::target_was_given), pair("unit", &Prior::unit),
              pair("trend", &Prior::trend), pair("best", &Prior::best),
              pair("cautious", &Prior::cautious), pair("se_power", &Prior::se_power),
              pair("target_sd", &Prior::target_sd));
  py::enum_<CountModel>(module, "CountModel")
      .value("beta_binomial", CountModel::kBetaBinomial)
      .value("gamma_poisson", CountModel::kGammaPoisson)
      .def("__reduce__", &reduce_by_state);
  bind_record(module, "PseudoCounts", pair("weight", &PseudoCounts::weight),
              pair("events", &PseudoCounts::events), pair("exposure", &PseudoCounts::exposure));
  bind_record(module, "CountPrior", pair("model", &CountPrior::model),
              pair("best", &CountPrior::best), pair("plausible", &CountPrior::plausible));
}

void register_results(py::module_& module) {
  py::class_<ShrunkRows>(module, "ShrunkRows")
      .def_property_readonly("estimate", member_array(&ShrunkRows::estimate))
      .def_readonly("log_likelihood", &ShrunkRows::log_likelihood)
      .def("std",
           [](const ShrunkRows& rows) { return to_array(without_gil([&] { return rows.std(); })); })
      .def("interval",
           [](const ShrunkRows& rows, double level) {
             auto ends = without_gil([&] { return rows.interval(level); });
             return std::pair(to_array(std::move(ends.first)), to_array(std::move(ends.second)));
           })
      .def("prob_greater",
           [](const ShrunkRows& rows, const Array& threshold) {
             return to_array(without_gil([&] { return rows.prob_greater(view(threshold)); }));
           })
      .def("false_sign_rate", [](const ShrunkRows& rows) {
        return to_array(without_gil([&] { return rows.false_sign_rate(); }));
      });

  py::class_<Shrunk, ShrunkRows>(module, "Shrunk")
      .def(py::init([](const Array& x, const Array& se, const decltype(ShrinkOptions::prior)& prior,
                       const OptionalArray& toward, const OptionalArray& covariates, int threads) {
        const ShrinkOptions options{prior, view_or_empty(toward), view_or_empty(covariates),
                                    threads};
        return without_gil([&] { return shrink(view(x), view(se), options); });
      }))
      .def_property_readonly("prior", [](const Shrunk& shrunk) { return shrunk.prior; })
      .def_property_readonly("x", member_array(&Shrunk::x))
      .def_property_readonly("se", member_array(&Shrunk::se))
      .def_property_readonly("toward", member_array(&Shrunk::toward))
      .def_property_readonly("covariates", member_array(&Shrunk::covariates));

  py::class_<ShrunkCounts, ShrunkRows>(module, "ShrunkCounts")
      .def(py::init([](CountModel model, const Array& events, const Array& exposure,
                       const std::optional<CountPrior>& prior, int threads) {
        return without_gil(
            [&] { return ShrunkCounts(model, view(events), view(exposure), {prior, threads}); });
      }))
      .def_property_readonly("prior", [](const ShrunkCounts& shrunk) { return shrunk.prior; })
      .def_property_readonly("events", member_array(&ShrunkCounts::events))
      .def_property_readonly("exposure", member_array(&ShrunkCounts::exposure));
}

}  // namespace

void register_shrink(py::module_& module) {
  register_priors(module);
  register_results(module);
  // A plain number is taken as such: making an array of it would double the time of a small call.
  module.def("james_stein",
             [](const Array& x, const std::variant<double, Array>& se, const OptionalArray& toward,
                bool positive_part, std::optional<double> constant) {
               const double* shared = std::get_if<double>(&se);
               const Values errors = shared ? Values(shared, 1) : view(std::get<Array>(se));
               const JamesSteinOptions options{view_or_empty(toward), positive_part, constant};
               py::array_t<double> estimate(std::vector(x.shape(), x.shape() + x.ndim()));
               const Span<double> output(estimate.mutable_data(), view(x).size());
               const SteinSummary summary =
                   without_gil([&] { return james_stein_into(output, view(x), errors, options); });
               return std::tuple(estimate, summary.factor, summary.risk);
             });
}

}  // namespace locbayes::bindings
