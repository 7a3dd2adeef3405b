#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "noise/law.hpp"
#include "support/require.hpp"

namespace locbayes {

/// y = f + size ε / √w, whatever the law of ε.
class AdditiveLaw : public Law {
 public:
  AdditiveLaw(double size, const Sample& sample)
      : scale_(size), caller_unit_(sample.caller_scale(1)) {}

  double scale() const override { return scale_; }
  void refine_scale(double size) override { scale_ = size; }

  /// A scale parameter that the caller gave, checked and in the sample's units.
  static double given_scale(double size, const char* name, const Sample& sample) {
    require(size > 0 && std::isfinite(size), name, " must be positive and finite, got ", size,
            ": leave it out to have it estimated");
    const double converted = size / sample.caller_scale(1);
    require(converted > 1e-100 && converted < 1e100, name, " is ", size,
            ", out of all proportion to y: check its units");
    return converted;
  }

 protected:
  /// Stays positive where y is so small that the product underflows.
  double caller_scale() const {
    return std::max(scale() * caller_unit_, std::numeric_limits<double>::denorm_min());
  }

  /// Writes `of(z)` for each residual z = √w (y - f) / size.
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
