// y = f + N(0, sd²)
#include <algorithm>
#include <utility>

#include "noise/additive.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

class GaussianLaw : public AdditiveLaw {
 public:
  GaussianLaw(double sd, const Sample& sample, noise::Gaussian given)
      : AdditiveLaw(sd, sample), given_(std::move(given)) {}

  Noise parameters() const override {
    return scale_is_estimated() ? noise::Gaussian{caller_scale()} : given_;
  }
  bool scale_is_estimated() const override { return !given_.sd && given_.row_sd.empty(); }
  Likelihood likelihood() const override { return Likelihood::kQuadratic; }
  Variance variance() const override { return {scale() * scale()}; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for_residuals(batch, out, [](double z) { return -z * z / 2; });
  }

  FirstResponses first_responses(const Sample& sample, const WeightedRows& rows, Link /*link*/,
                                 ResponseStorage& /*storage*/, int /*threads*/) const override {
    const double sd = std::max(scale(), sample.y_rounding());
    return {{rows, sd * sd, !scale_is_estimated()}, /*have_long_tails=*/false, /*are_final=*/true};
  }
  bool learn_variance(double variance) override {
    if (scale_is_estimated()) refine_scale(std::sqrt(variance));
    return false;
  }
  ScoringPlan scoring_plan() const override { return {}; }

 private:
  noise::Gaussian given_;
};

}  // namespace

RowRules row_rules(const noise::Gaussian& noise) {
  require(!noise.sd || noise.row_sd.empty(), "give either sd or row_sd, not both");
  return {"gaussian", Support::kAdditive, "sd", &noise.row_sd};
}

std::unique_ptr<Law> fit_law(const noise::Gaussian& noise, const Sample& sample) {
  const std::optional<double> given =
      noise.row_sd.empty() ? noise.sd : least_parameter(row_rules(noise), sample);
  const double sd = given ? AdditiveLaw::given_scale(*given, "sd", sample) : residual_sd(sample);
  return std::make_unique<GaussianLaw>(sd, sample, noise);
}

}  // namespace locbayes
