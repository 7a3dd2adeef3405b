#include "noise/law.hpp"

#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "locbayes/methods.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

std::unique_ptr<Law> fit_law(const noise::Auto& /*noise*/, Sample& sample) {
  return locbayes::fit_law(noise::Gaussian{}, sample);
}

}  // namespace

void Law::linearise(const Batch& batch, Span<double> reading, Span<double> precision) const {
  const Variance variance_at = variance();
  const Range inner = inner_range();
  for (std::size_t i = 0; i < batch.size(); ++i) {
    reading[i] = batch.y[i];
    precision[i] = batch.weight_at(i) / variance_at(simd::clamp(batch.f[i], inner.low, inner.high));
  }
}

// E Z^(1/m) = exp(-(m - 1) u² / 2m²σ²) for Gaussian noise, and for small u under any regular law.
double Law::separation(double m, double /*bound*/) const {
  return (m - 1) / (2 * m * m * largest_scale() * largest_scale());
}

// m widens a posterior that is close to normal by √m, and leaves the estimate alone.
double Law::calibrated_rho(int degree, double m) const {
  constexpr std::array<double, kMaxDegree + 1> kNearNormal{1.49, 1.39, 1.46, 1.39, 1.45, 1.40};
  constexpr std::array<double, kMaxDegree + 1> kOneSided{3.07, 2.11, 2.00, 1.96, 2.58, 1.81};
  return side() == 0 ? kNearNormal[degree] / std::sqrt(m) : kOneSided[degree];
}

std::unique_ptr<Law> make_law(const Noise& noise, Sample& sample) {
  return std::visit([&](const auto& kind) { return fit_law(kind, sample); }, noise);
}

Noise noise_named(std::string_view name) {
  const std::array<std::pair<std::string_view, Noise>, std::variant_size_v<Noise> - 1> laws{{
      {"auto", noise::Auto{}},
      {"gaussian", noise::Gaussian{}},
      {"uniform", noise::Uniform{}},
      {"multiplicative_uniform", noise::MultiplicativeUniform{}},
      {"student", noise::Student{}},
      {"exponential", noise::Exponential{}},
      {"poisson", noise::Poisson{}},
      {"gamma", noise::Gamma{}},
      {"binomial", noise::Binomial{}},
  }};
  std::string known;
  for (const auto& [known_name, law] : laws) {
    if (known_name == name) return law;
    known.append(known.empty() ? "\"" : ", \"").append(known_name).append("\"");
  }
  refuse("unknown noise law \"", name, "\": choose one of ", known);
}

}  // namespace locbayes
