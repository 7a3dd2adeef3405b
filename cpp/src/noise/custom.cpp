// The caller's own density
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "noise/checks.hpp"
#include "noise/law.hpp"
#include "noise/residual_sd.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

class CustomLaw : public Law {
 public:
  CustomLaw(noise::Custom given, const Sample& sample)
      : given_(std::move(given)), y_unit_(sample.y_unit), size_(residual_sd(sample)) {}

  Noise parameters() const override { return given_; }
  Likelihood likelihood() const override { return Likelihood::kGeneral; }
  Variance variance() const override { return {size_ * size_}; }
  double size() const override { return size_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    std::vector<double> y(batch.y.begin(), batch.y.end());
    std::vector<double> f(batch.f.begin(), batch.f.end());
    for (double& value : y) value *= y_unit_;
    for (double& value : f) value *= y_unit_;
    given_.logpdf(y, f, out);
    for (double& value : out) value = std::isnan(value) ? -kInfinity : value;
  }

 private:
  noise::Custom given_;
  double y_unit_;
  double size_;
};

}  // namespace

std::unique_ptr<Law> fit_law(const noise::Custom& noise, Sample& sample) {
  require(static_cast<bool>(noise.logpdf), "logpdf is empty: give a function of y and f");
  require_plain_weights(sample, "custom");
  return std::make_unique<CustomLaw>(noise, sample);
}

}  // namespace locbayes
