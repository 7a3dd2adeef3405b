// y ~ Binomial(trials, f)
#include <utility>

#include "noise/family.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

// trials (y ln f + (1 - y) ln(1 - f))
LOCBAYES_VECTORISED void binomial(const Batch& batch, double trials, Span<double> out) {
  for_readings(batch, out, [trials](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return trials * weight * (times_log(y, f) + times_log(1 - y, 1 - f));
  });
}

class BinomialLaw : public FamilyLaw {
 public:
  BinomialLaw(noise::Binomial given, const Sample& sample)
      : FamilyLaw({0, 1 / sample.weight_unit, -1 / sample.weight_unit}, {0, 1}, sample),
        given_(std::move(given)) {}

  Noise parameters() const override { return given_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    binomial(batch, 1 / variance().linear, out);
  }

 private:
  noise::Binomial given_;
};

}  // namespace

RowRules row_rules(const noise::Binomial& noise) {
  return {"binomial", Support::kSuccesses, "trials", &noise.trials};
}

std::unique_ptr<Law> fit_law(const noise::Binomial& noise, const Sample& sample) {
  return std::make_unique<BinomialLaw>(noise, sample);
}

}  // namespace locbayes
