// The ways to choose windows.
//
// On the closed window of width h around x₀, f is taken for the polynomial Σ t_p ((x - x₀)/h)^p.
// The estimate is the vector of marginal medians of the density ∝ likelihood^(1/m) on
// [-bound, bound]^(degree + 1). With no `bound`, the box is too wide to matter.
//
// In several dimensions the window is a box, and the powers are all those of that total degree, by
// rising degree and then as in a dictionary: 1, u, v, u², uv, v², …
#pragma once

#include <optional>
#include <variant>
#include <vector>

namespace locbayes {

constexpr int kMaxDegree = 5;

/// One given width, in the units of x.
struct Window {
  double h = 0;
  int degree = 2;
  double m = 1;
  std::optional<double> bound{};
  /// A width for each axis. Unless it is empty, it takes the place of `h`.
  std::vector<double> sides{};
};

/// The width and degree that are best for a known Hölder smoothness `beta` and constant.
struct Minimax {
  double beta = 0;
  double lipschitz = 0;
  double m = 1;
  std::optional<double> bound{};
};

/// Where Lepski's threshold comes from, unless it is a number in the units of y.
enum class Rho { kCalibrated, kTheory };

/// At each point, the widest of the windows h_max 2^-l that agrees with all narrower ones.
struct Lepski {
  int degree = 2;
  std::variant<Rho, double> rho = Rho::kCalibrated;
  double m = 1;
  std::optional<double> bound{};
  /// The span of each axis by default.
  std::optional<double> h_max{};
  /// An `h_max` for each axis. Unless it is empty, it takes the place of that.
  std::vector<double> sides{};
};

/// The average over every way of cutting x into windows, each with a polynomial of its own degree.
struct Tilings {
  int max_degree = kMaxDegree;
  /// On a curve, detail narrower than this is left to the noise. Jumps stay. In the units of x.
  std::optional<double> min_width{};
};

/// The first alternative is the default.
using Method = std::variant<Tilings, Lepski, Window, Minimax>;

}  // namespace locbayes
