#pragma once

#include <vector>

#include "data/fitted_function.hpp"
#include "noise/link.hpp"
#include "smooth/curve/search/search.hpp"

namespace locbayes::curve {

/// What the search found, taken back from the working scales of x and y.
class TiledCurve final : public FittedFunction {
 public:
  /// `x` is the series', which is the sample's times `x_scale`.
  TiledCurve(const Tilings& method, TilingPosterior tiled, Values x, double x_scale, Link link);

  Method method() const override { return method_; }
  void estimate(Values x, const Estimates& out, int threads) const override;
  bool estimate_values(Values x, Span<double> out, int threads) const override;
  void derivative(Values x, int order, Span<double> out, int threads) const override;
  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override;
  std::vector<double> coefficients(Values x, int threads) const override;
  std::vector<Jump> jumps() const override { return jumps_; }

 private:
  Tilings method_;
  CubicPath path_;
  double x_scale_;
  Link link_;
  std::vector<Jump> jumps_;
};

}  // namespace locbayes::curve
