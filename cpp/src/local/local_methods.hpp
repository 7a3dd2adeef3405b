#pragma once

#include <memory>

#include "data/fitted_function.hpp"
#include "noise/law.hpp"

namespace locbayes {

/// Fits by Window, Minimax or Lepski. The sample and the law must outlive the result.
std::unique_ptr<FittedFunction> fit_locally(const Method& method, const Sample& sample,
                                            const Law& law, int threads);

std::unique_ptr<FittedFunction> fit_window(const Window& method, const Sample& sample,
                                           const Law& law, int threads);
std::unique_ptr<FittedFunction> fit_minimax(const Minimax& method, const Sample& sample,
                                            const Law& law, int threads);
std::unique_ptr<FittedFunction> fit_lepski(const Lepski& method, const Sample& sample,
                                           const Law& law, int threads);

}  // namespace locbayes
