// The fitted priors of shrinkage, and their pickles.
#include <pybind11/stl.h>

#include <cmath>
#include <type_traits>

#include "arrays.hpp"
#include "locbayes/shrink.hpp"
#include "locbayes/shrink_counts.hpp"
#include "topics.hpp"

namespace locbayes::bindings {
namespace {

// What pickle does by itself from protocol 2 on. Below that, pybind11's default aborts.
py::tuple reduce_by_state(const py::object& self) {
  return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"),
                        py::make_tuple(py::type::of(self)), self.attr("__getstate__")());
}

// How releases up to 0.3 stored a beta or gamma law: as the data that it is worth.
struct PseudoCounts {
  double weight = 1, events = 0, exposure = 0;
};

// Their count prior was (model, the best law, the plausible laws).
template <class Record>
py::tuple up_to_date(const py::tuple& state) {
  if (!std::is_same_v<Record, CountPrior> || !py::isinstance<PseudoCounts>(state[1])) return state;
  const bool beta = state[0].cast<CountModel>() == CountModel::kBetaBinomial;
  const auto component = [&](const PseudoCounts& law) -> PriorComponent {
    const double a = law.events, b = law.exposure - (beta ? a : 0);
    return {law.weight, std::log(a / b), std::sqrt(1 / a + (beta ? 1 / b : 0))};
  };
  Prior prior;
  prior.families = {{beta ? "beta" : "gamma", 1}};
  prior.target = 0;
  prior.best = {component(state[1].cast<PseudoCounts>())};
  for (const auto& law : state[2].cast<std::vector<PseudoCounts>>())
    prior.averaged.emplace_back(component(law)).rival = true;
  return py::make_tuple(state[0], prior);
}

// Their estimates took the best prior as certain.
Prior taken_as_certain(Prior prior) {
  prior.averaged = prior.best;
  prior.target_sd = 0;
  for (double& value : prior.trend.covariance_root) value = 0;
  return prior;
}

// Binds a struct by its fields, and pickles it as the tuple of them, whose order is thus fixed.
// New fields go last, and keep their defaults where an earlier release stored none.
template <class Record, class... Fields>
py::class_<Record> bind_record(py::module_& module, const char* name,
                               std::pair<const char*, Fields Record::*>... fields) {
  py::class_<Record> record(module, name);
  (record.def_readonly(fields.first, fields.second), ...);
  record.def(py::pickle(
      [=](const Record& value) -> py::tuple { return py::make_tuple(value.*(fields.second)...); },
      [=](const py::tuple& stored) {
        const py::tuple state = up_to_date<Record>(stored);
        Record value;
        std::size_t read = 0;
        ((read < state.size() ? void(value.*(fields.second) = state[read++].template cast<Fields>())
                              : void()),
         ...);
        return value;
      }));
  record.def("__reduce__", &reduce_by_state);
  return record;
}

}  // namespace

void register_priors(py::module_& module) {
  using std::pair;
  using Part = PriorComponent;
  bind_record(module, "PriorComponent", pair("weight", &Part::weight), pair("mean", &Part::mean),
              pair("sd", &Part::sd), pair("uniform", &Part::uniform),
              pair("blurred_atom", &Part::blurred_atom), pair("rival", &Part::rival));
  bind_record(module, "PriorTrend", pair("coefficients", &PriorTrend::coefficients),
              pair("origin", &PriorTrend::origin),
              pair("covariance_root", &PriorTrend::covariance_root));
  bind_record(module, "VariancePrior", pair("df", &VariancePrior::df),
              pair("se", &VariancePrior::se), pair("df_power", &VariancePrior::df_power));
  bind_record(module, "Prior", pair("families", &Prior::families), pair("target", &Prior::target),
              pair("target_was_given", &Prior::target_was_given), pair("unit", &Prior::unit),
              pair("trend", &Prior::trend), pair("best", &Prior::best),
              pair("averaged", &Prior::averaged), pair("se_power", &Prior::se_power),
              pair("target_sd", &Prior::target_sd), pair("variances", &Prior::variances),
              pair("pooled", &Prior::pooled))
      .def("mean_interval", &Prior::mean_interval)
      .def("taken_as_certain", &taken_as_certain);
  py::enum_<CountModel>(module, "CountModel")
      .value("beta_binomial", CountModel::kBetaBinomial)
      .value("gamma_poisson", CountModel::kGammaPoisson)
      .def("__reduce__", &reduce_by_state);
  bind_record(module, "PseudoCounts", pair("weight", &PseudoCounts::weight),
              pair("events", &PseudoCounts::events), pair("exposure", &PseudoCounts::exposure));
  bind_record(module, "SpreadAlongTrend", pair("power", &SpreadAlongTrend::power),
              pair("slope_sd", &SpreadAlongTrend::slope_sd));
  bind_record(module, "CountPrior", pair("model", &CountPrior::model),
              pair("on_link", &CountPrior::on_link),
              pair("exposure_degree", &CountPrior::exposure_degree),
              pair("least_log_exposure", &CountPrior::least_log_exposure),
              pair("most_log_exposure", &CountPrior::most_log_exposure),
              pair("spread", &CountPrior::spread))
      .def("rates", &CountPrior::rates)
      .def("mean", &CountPrior::mean)
      .def("sd", &CountPrior::sd)
      .def("mean_interval", &CountPrior::mean_interval)
      .def("taken_as_certain", [](CountPrior prior) {
        prior.on_link = taken_as_certain(prior.on_link);
        return prior;
      });
}

}  // namespace locbayes::bindings
