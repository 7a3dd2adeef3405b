// y ~ Poisson(exposure f)
#include <utility>

#include "noise/dispersed_law.hpp"
#include "noise/negative_binomial.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

// exposure (y ln f - f)
LOCBAYES_VECTORISED void poisson(const Batch& batch, double exposure, Span<double> out) {
  for_readings(batch, out, [exposure](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return exposure * weight * (times_log(y, f) - f);
  });
}

class PoissonLaw : public DispersedLaw {
 public:
  PoissonLaw(noise::Poisson given, const Sample& sample)
      : DispersedLaw({0, 1 / (sample.y_unit * sample.weight_unit), 0}, {0, kInfinity},
                     given.dispersion, sample),
        given_(std::move(given)) {}

  Noise parameters() const override { return noise::Poisson{given_.exposure, dispersion()}; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    if (variance().square > 0) return negative_binomial_log_likelihood(batch, variance(), out);
    poisson(batch, 1 / variance().linear, out);
  }

  std::unique_ptr<Law> settled(const Sample& /*sample*/) const override {
    auto copy = std::make_unique<PoissonLaw>(*this);
    copy->settle();
    return copy;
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
