// y = f + U[-a, a]
#include <array>
#include <cmath>
#include <mutex>

#include "locbayes/methods.hpp"
#include "noise/additive.hpp"
#include "noise/half_width.hpp"
#include "noise/registry.hpp"
#include "noise/residual_sd.hpp"

namespace locbayes {
namespace {

class UniformLaw : public AdditiveLaw {
 public:
  UniformLaw(double half_width, const Sample& sample, const noise::Uniform& given)
      : AdditiveLaw(half_width, sample), given_(given), sample_(sample) {}

  // The close estimate is slow, so it is made only for a method that asks.
  double scale() const override {
    if (!scale_is_estimated() || refined_) return rough_scale();
    std::call_once(estimated_, [&] { close_size_ = estimate_half_width(sample_); });
    return close_size_;
  }
  double rough_scale() const override { return AdditiveLaw::scale(); }
  void refine_scale(double size) override {
    AdditiveLaw::refine_scale(size);
    refined_ = true;
  }

  Noise parameters() const override {
    return noise::Uniform{given_.half_width.value_or(caller_scale())};
  }
  bool scale_is_estimated() const override { return !given_.half_width; }
  Likelihood likelihood() const override { return Likelihood::kBand; }
  Variance variance() const override { return {scale() * scale() / 3}; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for_residuals(batch, out, [](double z) { return std::abs(z) <= 1 ? 0 : -kInfinity; });
  }

  // E Z^(1/m) = (1 - |u| / 2aN)^N ≤ exp(-|u| / 2a)
  double separation(double /*m*/, double /*bound*/) const override { return 1 / (2 * scale()); }

  double calibrated_rho(int degree, double /*m*/) const override {
    return std::array<double, kMaxDegree + 1>{0.93, 1.07, 1.16, 1.16, 1.20, 1.18}[degree];
  }

 private:
  noise::Uniform given_;
  const Sample& sample_;
  bool refined_ = false;
  mutable std::once_flag estimated_;
  mutable double close_size_ = 0;
};

}  // namespace

RowRules row_rules(const noise::Uniform& /*noise*/) { return {"uniform", Support::kAdditive}; }

std::unique_ptr<Law> fit_law(const noise::Uniform& noise, const Sample& sample) {
  const double half_width = noise.half_width
                                ? AdditiveLaw::given_scale(*noise.half_width, "half_width", sample)
                                : std::sqrt(3.0) * residual_sd(sample);
  return std::make_unique<UniformLaw>(half_width, sample, noise);
}

}  // namespace locbayes
