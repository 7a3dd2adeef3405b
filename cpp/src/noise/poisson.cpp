// y ~ Poisson(exposure f)
#include <utility>

#include "noise/checks.hpp"
#include "noise/family.hpp"

namespace locbayes {
namespace {

class PoissonLaw : public FamilyLaw {
 public:
  PoissonLaw(noise::Poisson given, const Sample& sample)
      : FamilyLaw({0, 1 / (sample.y_unit * sample.weight_unit), 0}, {0, kInfinity}, sample),
        given_(std::move(given)) {}

  Noise parameters() const override { return given_; }

  // exposure (y ln f - f)
  void log_likelihood(const Batch& batch, Span<double> out) const override {
    const double exposure = 1 / variance().linear;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      out[i] = exposure * batch.weight_at(i) * (times_log(batch.y[i], batch.f[i]) - batch.f[i]);
    }
  }

 private:
  noise::Poisson given_;
};

}  // namespace

std::unique_ptr<Law> fit_law(const noise::Poisson& noise, Sample& sample) {
  require_plain_weights(sample, "poisson");
  require_counts(sample, "poisson", "give the counts, and their divisor as the exposure");
  divide_counts(noise.exposure, "exposure", sample);
  return std::make_unique<PoissonLaw>(noise, sample);
}

}  // namespace locbayes
