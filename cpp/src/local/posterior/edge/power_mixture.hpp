// Rays along which the density of a scale r is a power, r^(-κ-1) on [r₁, r₂].
#pragma once

#include "local/posterior/mixture.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// The κ along a ray of polynomials under multiplicative uniform noise: N/m - D.
inline double ceiling_kappa(const LocalModel& model, const Neighbourhood& window) {
  return window.count() / model.m - model.size;
}

class PowerMixture {
 public:
  /// Takes each node's 1/r₁ and, unless empty, 1/r₂. Turns the logarithm of the node's own weight,
  /// in `density`, into the mass of its ray. An open ray needs κ > 2.
  void weigh(double kappa, const Buffer<double>& inverse_start, const Buffer<double>& inverse_end,
             double* density);

  /// r₁ at each node.
  const double* start() const { return start_.data(); }

  /// Turns to the law of r g, given each node's share of the mass and its g. It takes over the
  /// contents of `shape`.
  Spread take_marginal(Values mass, Buffer<double>& shape);
  double quantile(double probability) const;

 private:
  double kappa_ = 0;
  bool open_ = true;
  Values mass_;
  Buffer<double> start_;
  // ln (r₂/r₁), and the integral of exp(-κ s) for s up to there.
  Buffer<double> length_, total_;
  // The marginal's value at r₁, and the logarithm of its size.
  Buffer<double> value_, log_value_;
  Buffer<double> means_, variances_;
  Spread spread_;
};

}  // namespace locbayes
