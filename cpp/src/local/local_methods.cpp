#include "local/local_methods.hpp"

namespace locbayes {

std::unique_ptr<FittedFunction> fit_locally(const Method& method, const Sample& sample,
                                            const Law& given, int threads) {
  Law& law = const_cast<Law&>(given);
  if (const auto* window = std::get_if<Window>(&method))
    return fit_curve(*window, sample, law, threads);
  if (const auto* minimax = std::get_if<Minimax>(&method))
    return fit_curve(*minimax, sample, law, threads);
  return fit_curve(std::get<Lepski>(method), sample, law, threads);
}

}  // namespace locbayes
