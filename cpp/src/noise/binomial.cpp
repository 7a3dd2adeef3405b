// y ~ Binomial(trials, f)
#include <algorithm>
#include <cmath>
#include <utility>

#include "noise/checks.hpp"
#include "noise/family.hpp"
#include "support/require.hpp"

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

  Noise own_parameters() const override { return given_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    binomial(batch, 1 / variance().linear, out);
  }

 private:
  noise::Binomial given_;
};

}  // namespace

std::unique_ptr<Law> proportion_law(const noise::Binomial& given, const Sample& sample) {
  return std::make_unique<BinomialLaw>(given, sample);
}

std::unique_ptr<Law> fit_law(const noise::Binomial& noise, Sample& sample) {
  require_plain_weights(sample, "binomial");
  require_counts(sample, "binomial", "give the number of successes, and the trials");
  for (const double trials : noise.trials) {
    require(!(std::abs(trials - std::rint(trials)) > 0), "trials must be whole numbers, got ",
            trials);
  }
  divide_counts(noise.trials, "trials", sample);
  if (sample.highest_y * sample.y_unit > 1 + 1e-9) {
    const auto highest = std::max_element(sample.y.begin(), sample.y.end());
    refuse("y exceeds trials at row ",
           sample.caller_row(static_cast<Index>(highest - sample.y.begin())),
           ": give the number of trials, as in Binomial(trials=…)");
  }
  if (sample.highest_y > 1) {
    for (double& y : sample.y) y = std::min(y, 1.0);
    sample.highest_y = 1;
  }
  return proportion_law(noise, sample);
}

}  // namespace locbayes
