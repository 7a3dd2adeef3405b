#include "topics.hpp"

namespace locbayes::bindings {

void register_denoise(pybind11::module_& /*module*/) {}

}  // namespace locbayes::bindings
