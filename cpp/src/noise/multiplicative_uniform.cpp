// y = f U[0, 1]
#include <algorithm>
#include <numeric>

#include "noise/registry.hpp"

namespace locbayes {
namespace {

class MultiplicativeUniformLaw : public Law {
 public:
  explicit MultiplicativeUniformLaw(const Sample& sample)
      : Law(sample),
        lowest_reading_(half_of_least_positive(sample)),
        highest_(std::max(sample.highest_y, lowest_reading_)),
        mean_ceiling_(std::max(2 * std::reduce(sample.y.begin(), sample.y.end()) / sample.size(),
                               lowest_reading_)) {}

  Noise parameters() const override { return noise::MultiplicativeUniform{}; }
  Likelihood likelihood() const override { return Likelihood::kCeiling; }
  Variance variance() const override { return {0, 0, 1.0 / 12}; }
  Range range() const override { return {0, kInfinity}; }
  Link link() const override { return Link::kLog; }
  int side() const override { return -1; }
  double scale() const override { return mean_ceiling_; }
  double largest_scale() const override { return highest_; }
  double lowest_reading() const override { return lowest_reading_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double f = batch.f[i];
      out[i] = f >= std::max(batch.y[i], lowest_reading_) ? -simd::log(f) : -kInfinity;
    }
  }

  // One point gives E Z^(1/m) = (f/f')^(1/m) for f' > f, and (f'/f)^(1 - 1/m) for f' < f.
  double separation(double m, double bound) const override {
    return std::min(1 / m, 1 - 1 / m) / std::max(bound, lowest_reading_);
  }

 private:
  double lowest_reading_;
  double highest_;
  double mean_ceiling_;
};

}  // namespace

RowRules row_rules(const noise::MultiplicativeUniform& /*noise*/) {
  return {"multiplicative_uniform", Support::kNotNegative};
}

std::unique_ptr<Law> fit_law(const noise::MultiplicativeUniform& /*noise*/, const Sample& sample) {
  return std::make_unique<MultiplicativeUniformLaw>(sample);
}

}  // namespace locbayes
