// y = f U[0, 1]
#include <algorithm>
#include <array>

#include "locbayes/methods.hpp"
#include "noise/law.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

class MultiplicativeUniformLaw : public Law {
 public:
  explicit MultiplicativeUniformLaw(const Sample& sample) {
    double sum = 0;
    double smallest_positive = sample.highest_y;
    for (const double y : sample.y) {
      sum += y;
      if (y > 0) smallest_positive = std::min(smallest_positive, y);
    }
    // An exact 0 would make the posterior improper, so it is read as a value rounded down.
    lowest_reading_ = std::max(smallest_positive / 2, 0x1p-200);
    highest_ = std::max(sample.highest_y, lowest_reading_);
    mean_ceiling_ = std::max(2 * sum / sample.size(), lowest_reading_);
  }

  Noise parameters() const override { return noise::MultiplicativeUniform{}; }
  Likelihood likelihood() const override { return Likelihood::kCeiling; }
  int gamma() const override { return 1; }
  double size() const override { return mean_ceiling_; }
  double largest_size() const override { return highest_; }
  double lowest_reading() const override { return lowest_reading_; }

  // One point gives E Z^(1/m) = (f/f')^(1/m) for f' > f, and (f'/f)^(1 - 1/m) for f' < f.
  double separation(double m, double bound) const override {
    return std::min(1 / m, 1 - 1 / m) / std::max(bound, lowest_reading_);
  }

  double calibrated_rho(int degree, double /*m*/) const override {
    return std::array<double, kMaxDegree + 1>{3.07, 2.11, 2.00, 1.96, 2.58, 1.81}[degree];
  }

 private:
  double lowest_reading_;
  double highest_;
  double mean_ceiling_;
};

}  // namespace

std::unique_ptr<Law> fit_law(const noise::MultiplicativeUniform& /*noise*/, Sample& sample) {
  require(sample.weight.empty() && sample.weight_unit == 1,
          "weights must be 0 or 1 under multiplicative_uniform noise, which has no scale to "
          "divide (nor an exposure or trials): repeat a row to count it twice");
  if (sample.lowest_y < 0) {
    const auto lowest = std::min_element(sample.y.begin(), sample.y.end());
    refuse("y is negative at row ",
           sample.caller_row(static_cast<Index>(lowest - sample.y.begin())), " (",
           *lowest * sample.y_unit,
           "), which multiplicative_uniform noise cannot produce: choose an additive law");
  }
  return std::make_unique<MultiplicativeUniformLaw>(sample);
}

}  // namespace locbayes
