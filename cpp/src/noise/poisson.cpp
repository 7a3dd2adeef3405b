// y ~ Poisson(exposure f)
#include <utility>

#include "noise/family.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

// exposure (y ln f - f)
LOCBAYES_VECTORISED void poisson(const Batch& batch, double exposure, Span<double> out) {
  for_readings(batch, out, [exposure](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return exposure * weight * (times_log(y, f) - f);
  });
}

class PoissonLaw : public FamilyLaw {
 public:
  PoissonLaw(noise::Poisson given, const Sample& sample)
      : FamilyLaw({0, 1 / (sample.y_unit * sample.weight_unit), 0}, {0, kInfinity}, sample),
        given_(std::move(given)) {}

  Noise parameters() const override { return given_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    poisson(batch, 1 / variance().linear, out);
  }

 private:
  noise::Poisson given_;
};

}  // namespace

RowRules row_rules(const noise::Poisson& noise) {
  return {"poisson", Support::kCounts, "exposure", &noise.exposure};
}

std::unique_ptr<Law> fit_law(const noise::Poisson& noise, const Sample& sample) {
  return std::make_unique<PoissonLaw>(noise, sample);
}

}  // namespace locbayes
