#include "fit/named.hpp"

#include <utility>

#include "smooth/curve/tilings.hpp"

namespace locbayes {

Fitted fit_named(Sample& sample, const Noise& noise, const Method& method, int threads) {
  std::unique_ptr<Law> law = make_law(noise, sample);
  if (const Tilings* tilings = std::get_if<Tilings>(&method)) {
    auto [curve, findings] = curve::fit(*tilings, sample, *law, threads);
    return {std::move(law), std::move(curve), std::move(findings)};
  }
  if (law->needs_pilot()) fit_curve(Tilings{}, sample, *law, threads);
  std::unique_ptr<FittedFunction> curve =
      std::visit([&](const auto& kind) { return fit_curve(kind, sample, *law, threads); }, method);
  return {std::move(law), std::move(curve)};
}

}  // namespace locbayes
