#include "methods/scattered/fitted_surface.hpp"

#include <utility>

namespace locbayes {

Fitted fit_scattered(Sample& sample, const Noise& noise, const Method& method, int threads) {
  std::unique_ptr<Law> law = make_law(noise, sample);
  std::unique_ptr<Curve> surface = std::visit(
      [&](const auto& kind) { return fit_surface(kind, sample, *law, threads); }, method);
  return {std::move(law), std::move(surface)};
}

std::unique_ptr<Curve> fit_surface(const Tilings& /*method*/, const Sample& /*sample*/,
                                   Law& /*law*/, int /*threads*/) {
  refuse("Tilings takes one column of x: choose Window, Minimax or Lepski");
}

}  // namespace locbayes
