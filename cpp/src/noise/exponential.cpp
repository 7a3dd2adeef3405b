// y = f ± Exp(mean scale)
#include <algorithm>
#include <cmath>

#include "noise/additive.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"

namespace locbayes {
namespace {

class ExponentialLaw : public AdditiveLaw {
 public:
  ExponentialLaw(double scale, const Sample& sample, const noise::Exponential& given)
      : AdditiveLaw(scale, sample), given_(given) {}

  Noise parameters() const override {
    return noise::Exponential{given_.scale.value_or(caller_scale()), given_.side};
  }
  bool scale_is_estimated() const override { return !given_.scale; }
  Likelihood likelihood() const override { return Likelihood::kEdge; }
  Variance variance() const override { return {scale() * scale()}; }
  int side() const override { return given_.side == noise::Side::kAbove ? 1 : -1; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    const double sign = side();
    for_residuals(batch, out, [sign](double z) { return sign * z >= 0 ? -sign * z : -kInfinity; });
  }

  // E Z^(1/m) = exp(-|u| / m scale) away from the readings, and exp(-(1 - 1/m) |u| / scale) toward
  // them.
  double separation(double m, double /*bound*/) const override {
    return std::min(1 / m, 1 - 1 / m) / scale();
  }

 private:
  noise::Exponential given_;
};

}  // namespace

RowRules row_rules(const noise::Exponential& noise) {
  RowRules rules{"exponential", Support::kAdditive};
  rules.ignores_high_outliers = noise.side == noise::Side::kAbove;
  rules.ignores_low_outliers = noise.side == noise::Side::kBelow;
  return rules;
}

std::unique_ptr<Law> fit_law(const noise::Exponential& noise, const Sample& sample) {
  // The trimmed sd misses the long tail.
  constexpr double kScalePerTrimmedSd = 1.14;
  const double scale = noise.scale ? AdditiveLaw::given_scale(*noise.scale, "scale", sample)
                                   : kScalePerTrimmedSd * residual_sd(sample);
  return std::make_unique<ExponentialLaw>(scale, sample, noise);
}

}  // namespace locbayes
