#pragma once

#include <optional>

#include "noise/dispersion.hpp"
#include "noise/family.hpp"

namespace locbayes {

/// The Poisson or binomial law, with a given factor on its variance or an estimated `Dispersion`.
class DispersedLaw : public FamilyLaw {
 public:
  DispersedLaw(const Variance& plain, const Range& range, std::optional<double> dispersion,
               const Sample& sample);

  Likelihood likelihood() const override;
  bool needs_pilot() const override { return needs_pilot_; }
  void refine(const Batch& batch, double spent) override;

 protected:
  /// The variance over the plain law's, on average over the rows.
  double dispersion() const { return dispersion_; }
  void settle() { needs_pilot_ = false; }

 private:
  void estimate(const Excesses& rows);

  Variance plain_;
  double dispersion_;
  bool has_equal_weights_;
  bool needs_pilot_ = false;
};

/// Empty if it is left to be estimated, or the law has none.
std::optional<double> dispersion_of(const Noise& noise);

/// With a dispersion of 1 where it was left to be estimated.
Noise literal_by_default(Noise noise);

}  // namespace locbayes
