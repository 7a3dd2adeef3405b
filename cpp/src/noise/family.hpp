#pragma once

#include "noise/law.hpp"

namespace locbayes {

/// A natural exponential family: y has the mean f and the variance V(f) / w.
class FamilyLaw : public Law {
 public:
  FamilyLaw(const Variance& variance, const Range& range, const Sample& sample);

  Likelihood likelihood() const override { return Likelihood::kFamily; }
  Variance variance() const override { return variance_; }
  Range range() const override { return range_; }
  Range inner_range() const override;
  double scale() const override;
  double largest_scale() const override;
  double separation(double m, double bound) const override;

 protected:
  void set_variance(const Variance& variance) { variance_ = variance; }

 private:
  Variance variance_;
  Range range_;
  double margin_;    // about half an event in the whole sample
  double mean_;      // kept off the ends of the range
  double noisiest_;  // the reading at which V is largest
};

/// a ln b for a ≥ 0, where 0 ln 0 = 0
LOCBAYES_INLINE double times_log(double a, double b) {
  return b > 0 ? a * simd::log(b) : (a - b > 0 ? -kInfinity : 0);
}

/// Divides each count by its exposure or trials, which become the weights, and drops the rows that
/// have none. `amounts` holds one for all rows or one for each, and `name` is for messages.
void divide_counts(Values amounts, const char* name, Sample& sample);

/// The Poisson and binomial laws for a sample that already holds rates or proportions, with its
/// exposures or trials as weights. Neither needs whole numbers. `given` is only reported back.
std::unique_ptr<Law> rate_law(const noise::Poisson& given, const Sample& sample);
std::unique_ptr<Law> proportion_law(const noise::Binomial& given, const Sample& sample);

}  // namespace locbayes
