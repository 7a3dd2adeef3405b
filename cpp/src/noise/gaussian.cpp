// y = f + N(0, sd²)
#include <algorithm>
#include <utility>

#include "noise/additive.hpp"
#include "noise/residual_sd.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

class GaussianLaw : public AdditiveLaw {
 public:
  GaussianLaw(double sd, const Sample& sample, noise::Gaussian given)
      : AdditiveLaw(sd, sample), given_(std::move(given)) {}

  Noise own_parameters() const override {
    return scale_is_estimated() ? noise::Gaussian{caller_scale()} : given_;
  }
  bool scale_is_estimated() const override { return !given_.sd && given_.row_sd.empty(); }
  Likelihood likelihood() const override { return Likelihood::kQuadratic; }
  Variance variance() const override { return {scale() * scale()}; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for_residuals(batch, out, [](double z) { return -z * z / 2; });
  }

 private:
  noise::Gaussian given_;
};

// Turns each row's sd into a weight, and returns the sd that weight 1 stands for.
double fold_into_weights(Values row_sd, Sample& sample) {
  require(row_sd.size() == sample.caller_rows, "sd and y differ in length: ", row_sd.size(),
          " and ", sample.caller_rows);
  double smallest = kInfinity;
  for (Index i = 0; i < sample.size(); ++i) {
    const double sd = row_sd[sample.caller_row(i)];
    require(sd > 0 && sd < kInfinity, "sd must be positive and finite, but row ",
            sample.caller_row(i), " is ", sd);
    smallest = std::min(smallest, sd);
  }
  sample.weight.resize(sample.x.size(), 1);
  for (Index i = 0; i < sample.size(); ++i) {
    const double ratio = smallest / row_sd[sample.caller_row(i)];
    sample.weight[i] *= ratio * ratio;
  }
  sample.normalise_weights();
  return smallest;
}

}  // namespace

std::unique_ptr<Law> fit_law(const noise::Gaussian& noise, Sample& sample) {
  require(!noise.sd || noise.row_sd.empty(), "give either sd or row_sd, not both");
  const std::optional<double> given =
      noise.row_sd.empty() ? noise.sd : fold_into_weights(noise.row_sd, sample);
  const double sd = given ? AdditiveLaw::given_scale(*given, "sd", sample) : residual_sd(sample);
  return std::make_unique<GaussianLaw>(sd, sample, noise);
}

}  // namespace locbayes
