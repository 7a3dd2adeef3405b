// y = f + U[-a, a]
#include <array>

#include "locbayes/methods.hpp"
#include "noise/additive.hpp"
#include "noise/half_width.hpp"

namespace locbayes {
namespace {

class UniformLaw : public AdditiveLaw {
 public:
  UniformLaw(double half_width, const Sample& sample, const noise::Uniform& given)
      : AdditiveLaw(half_width, sample), given_(given) {}

  Noise parameters() const override {
    return noise::Uniform{given_.half_width.value_or(caller_size())};
  }
  Likelihood likelihood() const override { return Likelihood::kBand; }
  int gamma() const override { return 1; }

  // E Z^(1/m) = (1 - |u| / 2aN)^N ≤ exp(-|u| / 2a)
  double separation(double /*m*/, double /*bound*/) const override { return 1 / (2 * size()); }

  double calibrated_rho(int degree, double /*m*/) const override {
    return std::array<double, kMaxDegree + 1>{0.93, 1.07, 1.16, 1.16, 1.20, 1.18}[degree];
  }

 private:
  noise::Uniform given_;
};

}  // namespace

std::unique_ptr<Law> fit_law(const noise::Uniform& noise, Sample& sample) {
  const double half_width = noise.half_width
                                ? AdditiveLaw::given_size(*noise.half_width, "half_width", sample)
                                : estimate_half_width(sample);
  return std::make_unique<UniformLaw>(half_width, sample, noise);
}

}  // namespace locbayes
