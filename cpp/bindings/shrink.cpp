#include "locbayes/shrink.hpp"

#include <pybind11/stl.h>

#include <optional>
#include <tuple>

#include "arrays.hpp"
#include "locbayes/james_stein.hpp"
#include "locbayes/shrink_counts.hpp"
#include "locbayes/shrink_groups.hpp"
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
      .def(py::init([](const Array& x, const Array& se, const OptionalArray& df,
                       const decltype(ShrinkOptions::prior)& prior, const OptionalArray& toward,
                       const OptionalArray& covariates, int threads) {
        const ShrinkOptions options{prior, view_or_empty(toward), view_or_empty(covariates),
                                    threads, view_or_empty(df)};
        return without_gil([&] { return shrink(view(x), view(se), options); });
      }))
      .def_property_readonly("prior", [](const Shrunk& shrunk) { return shrunk.prior; })
      .def_property_readonly("x", member_array(&Shrunk::x))
      .def_property_readonly("se", member_array(&Shrunk::se))
      .def_property_readonly("df", member_array(&Shrunk::df))
      .def_property_readonly("toward", member_array(&Shrunk::toward))
      .def_property_readonly("covariates", member_array(&Shrunk::covariates));

  py::class_<ShrunkCounts, ShrunkRows>(module, "ShrunkCounts")
      .def(py::init([](CountModel model, const Array& events, const Array& exposure,
                       const decltype(CountOptions::prior)& prior, const OptionalArray& covariates,
                       int threads) {
        const CountOptions options{prior, threads, view_or_empty(covariates)};
        return without_gil(
            [&] { return ShrunkCounts(model, view(events), view(exposure), options); });
      }))
      .def_property_readonly("prior", [](const ShrunkCounts& shrunk) { return shrunk.prior; })
      .def_property_readonly("events", member_array(&ShrunkCounts::events))
      .def_property_readonly("exposure", member_array(&ShrunkCounts::exposure))
      .def_property_readonly("covariates", member_array(&ShrunkCounts::covariates));

  using Codes = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;
  module.def("shrink_groups", [](const Array& y, const Codes& groups, const std::string& prior,
                                 const OptionalArray& covariates, int threads) {
    const Span<const std::int64_t> codes(groups.data(), groups.size());
    const GroupOptions options{prior, view_or_empty(covariates), threads};
    ShrunkGroups result = without_gil([&] { return shrink_groups(view(y), codes, options); });
    return std::pair(std::move(result.levels), std::move(result.coefficients));
  });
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
