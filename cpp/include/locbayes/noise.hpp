// The noise laws. A parameter left empty is estimated from the data.
#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

namespace locbayes {
namespace noise {

/// Lets the library choose. At present it chooses Gaussian noise.
struct Auto {};

/// y = f + N(0, sd²)
struct Gaussian {
  std::optional<double> sd{};
  /// One sd for each row, in place of `sd`.
  std::vector<double> row_sd{};
};

/// y = f + U[-half_width, half_width]
struct Uniform {
  std::optional<double> half_width{};
};

/// y = f U[0, 1], so f is the ceiling of the data.
struct MultiplicativeUniform {};

}  // namespace noise

using Noise =
    std::variant<noise::Auto, noise::Gaussian, noise::Uniform, noise::MultiplicativeUniform>;

/// The law called "auto", "gaussian", "uniform" or "multiplicative_uniform".
Noise noise_named(std::string_view name);

}  // namespace locbayes
