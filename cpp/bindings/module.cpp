#include <pybind11/pybind11.h>

#include "topics.hpp"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The compiled core of locbayes. Private.";
  locbayes::bindings::register_watch(module);
  locbayes::bindings::register_noise(module);
  locbayes::bindings::register_methods(module);
  locbayes::bindings::register_regress(module);
  locbayes::bindings::register_denoise(module);
  locbayes::bindings::register_shrink(module);
}
