// The coordinate u in which the standardised error of a fitted curve is about stationary.
#pragma once

#include <optional>
#include <vector>

#include "data/fitted_function.hpp"

namespace locbayes {

/// A curve's values at some points, with all that it knows there.
struct CurveAtPoints {
  CurveAtPoints(const FittedFunction& function, Values x, int threads);

  Buffer<double> f, sd, bandwidth;
};

/// The degree of a fit in one given window, whose errors follow from least squares.
std::optional<int> window_degree(const Method& method);

/// u = ∫ dx / ℓ, where the correlation length ℓ is the sd of the error over that of its slope.
class ErrorWarp {
 public:
  struct WarpPlace {
    double u;
    /// ℓ, were no end or jump near.
    double length;
    /// By how much an end or a jump shortens it.
    double end_factor;
  };

  /// At each jump, u leaps by `leap`.
  ErrorWarp(const FittedFunction& function, const Sample& sample, double leap, int threads);

  WarpPlace at(double x) const;
  /// The whole rise of u.
  double total() const { return places_.back().u; }
  /// ∫ dx / bandwidth
  double windows() const;

 private:
  void add_piece(const FittedFunction& function, Values nodes, double u, int threads);

  std::vector<double> x_;
  std::vector<WarpPlace> places_;
};

}  // namespace locbayes
