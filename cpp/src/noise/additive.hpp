#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "noise/law.hpp"
#include "support/require.hpp"

namespace locbayes {

/// y = f + scale ε / √w, whatever the law of ε.
class AdditiveLaw : public Law {
 public:
  AdditiveLaw(double scale, const Sample& sample)
      : Law(sample), scale_(scale), caller_unit_(sample.caller_scale(1)) {}

  double scale() const override { return scale_; }
  void refine_scale(double scale) override { scale_ = scale; }

  /// A scale parameter that the caller gave, checked and in the sample's units.
  static double given_scale(double scale, const char* name, const Sample& sample) {
    require(scale > 0 && std::isfinite(scale), name, " must be positive and finite, got ", scale,
            ": leave it out to have it estimated");
    const double converted = scale / sample.caller_scale(1);
    require(converted > 1e-100 && converted < 1e100, name, " is ", scale,
            ", out of all proportion to y: check its units");
    return converted;
  }

 protected:
  /// Stays positive where y is so small that the product underflows.
  double caller_scale() const {
    return std::max(scale() * caller_unit_, std::numeric_limits<double>::denorm_min());
  }

  /// Writes `of(z)` for each residual z = √w (y - f) / scale.
  template <class Function>
  void for_residuals(const Batch& batch, Span<double> out, Function of) const {
    const double inverse = 1 / scale();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      out[i] = of((batch.y[i] - batch.f[i]) * inverse * std::sqrt(batch.weight_at(i)));
    }
  }

 private:
  double scale_;
  double caller_unit_;
};

}  // namespace locbayes
