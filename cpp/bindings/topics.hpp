#pragma once

#include <pybind11/pybind11.h>

namespace locbayes::bindings {

void register_watch(pybind11::module_& module);
void register_noise(pybind11::module_& module);
void register_methods(pybind11::module_& module);
void register_regress(pybind11::module_& module);
void register_denoise(pybind11::module_& module);
void register_priors(pybind11::module_& module);
void register_shrink(pybind11::module_& module);

}  // namespace locbayes::bindings
