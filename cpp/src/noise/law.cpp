#include "noise/law.hpp"

#include <array>
#include <string>
#include <utility>

#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

std::unique_ptr<Law> fit_law(const noise::Auto& /*noise*/, Sample& sample) {
  return locbayes::fit_law(noise::Gaussian{}, sample);
}

}  // namespace

double Law::lowest_reading() const { return -kInfinity; }

std::unique_ptr<Law> make_law(const Noise& noise, Sample& sample) {
  return std::visit([&](const auto& kind) { return fit_law(kind, sample); }, noise);
}

Noise noise_named(std::string_view name) {
  const std::array<std::pair<std::string_view, Noise>, std::variant_size_v<Noise>> laws{{
      {"auto", noise::Auto{}},
      {"gaussian", noise::Gaussian{}},
      {"uniform", noise::Uniform{}},
      {"multiplicative_uniform", noise::MultiplicativeUniform{}},
  }};
  std::string known;
  for (const auto& [known_name, law] : laws) {
    if (known_name == name) return law;
    known.append(known.empty() ? "\"" : ", \"").append(known_name).append("\"");
  }
  refuse("unknown noise law \"", name, "\": choose one of ", known);
}

}  // namespace locbayes
