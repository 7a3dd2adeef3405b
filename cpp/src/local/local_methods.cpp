#include "local/local_methods.hpp"

namespace locbayes {

std::unique_ptr<FittedFunction> fit_locally(const Method& method, const Sample& sample,
                                            const Law& law, int threads) {
  if (const auto* window = std::get_if<Window>(&method)) {
    return fit_window(*window, sample, law, threads);
  }
  if (const auto* minimax = std::get_if<Minimax>(&method)) {
    return fit_minimax(*minimax, sample, law, threads);
  }
  return fit_lepski(std::get<Lepski>(method), sample, law, threads);
}

}  // namespace locbayes
