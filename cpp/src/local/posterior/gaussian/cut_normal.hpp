#pragma once

#include "local/posterior/band_quantile.hpp"
#include "local/posterior/cloud.hpp"
#include "local/posterior/mixture.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

/// A normal law in `size` dimensions, cut to the box [-bound, bound]^size.
class CutNormal {
 public:
  CutNormal(int size, double bound) : size_(size), bound_(bound) {}

  /// Takes the law of mean + factor z, for standard normal z, and sums up its first coordinate.
  Summary fit(const Coefficients& mean, const CoefficientMatrix& factor);
  double quantile(int p, double probability);

 private:
  double quantile_on_interval(double probability) const;
  double sd_on_interval() const;
  bool integrate(const CoefficientMatrix& factor);

  int size_;
  double bound_;
  bool cut_ = false;
  Coefficients mean_{};
  Coefficients sd_{};

  Cloud cloud_;
  UniformMixture marginal_;
  HalfSpaces walls_;
  Buffer<double> scratch_;
  BandQuantile normal_quantile_;
};

}  // namespace locbayes
