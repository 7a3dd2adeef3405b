#pragma once

#include "noise/law.hpp"

namespace locbayes {

/// A law under which y has the mean f, and ln L the slope (y - f) / variance: a natural exponential
/// family. Its variance function is all that a smoother needs.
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

  Link link() const override;
  Link rival_link() const override;
  FirstResponses first_responses(const Sample& sample, const WeightedRows& rows, Link link,
                                 ResponseStorage& storage, int threads) const override;
  void working_responses(const ScoringBlock& block) const override;
  ScoringPlan scoring_plan() const override;

 protected:
  void set_variance(const Variance& variance) { variance_ = variance; }

 private:
  Variance variance_;
  Range range_;
  double mean_weight_;
  double margin_;    // about half an event in the whole sample
  double mean_;      // kept off the ends of the range
  double noisiest_;  // the reading at which V is largest
};

/// The working responses of such a law, on any link but the identity. The block may be of any
/// length. Readings below `lowest` count as that.
void secant_responses(const Variance& variance, double lowest, const ScoringBlock& block);

/// a ln b for a ≥ 0, where 0 ln 0 = 0
LOCBAYES_INLINE double times_log(double a, double b) {
  return b > 0 ? a * simd::log(b) : (a - b > 0 ? -kInfinity : 0);
}

}  // namespace locbayes
