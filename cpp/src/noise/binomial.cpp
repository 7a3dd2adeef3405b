// y ~ Binomial(trials, f)
#include <algorithm>
#include <utility>

#include "noise/dispersed_law.hpp"
#include "noise/registry.hpp"

namespace locbayes {
namespace {

// trials (y ln f + (1 - y) ln(1 - f)), where extra scatter leaves f (1 - f) / variance trials
LOCBAYES_VECTORISED void binomial(const Batch& batch, Variance variance, Span<double> out) {
  const double shared = variance.linear_overdispersion;
  const double divided = variance.linear - shared;
  for_readings(batch, out, [=](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return weight / (divided + shared * weight) * (times_log(y, f) + times_log(1 - y, 1 - f));
  });
}

// Single trials cannot show extra scatter, whatever weights their rows carry.
std::optional<double> known_dispersion(const noise::Binomial& noise) {
  const auto is_single = [](double trials) { return trials <= 1; };
  if (!std::all_of(noise.trials.begin(), noise.trials.end(), is_single)) return noise.dispersion;
  return noise.dispersion.value_or(1);
}

class BinomialLaw : public DispersedLaw {
 public:
  BinomialLaw(noise::Binomial given, const Sample& sample)
      : DispersedLaw({0, 1 / sample.weight_unit, -1 / sample.weight_unit}, {0, 1},
                     known_dispersion(given), sample),
        given_(std::move(given)) {}

  Noise parameters() const override { return noise::Binomial{given_.trials, dispersion()}; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    binomial(batch, variance(), out);
  }

  std::unique_ptr<Law> settled(const Sample& /*sample*/) const override {
    auto copy = std::make_unique<BinomialLaw>(*this);
    copy->settle();
    return copy;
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
