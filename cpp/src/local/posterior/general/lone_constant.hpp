#pragma once

#include "local/posterior/bounded/power_mixture.hpp"
#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// The posterior of a constant under a law with a sharp edge, in closed form: flat, exponential or
/// a power between two walls.
class LoneConstant {
 public:
  void fit(const Terms& terms);
  double sd() const { return sd_; }
  double quantile(double probability) const;

 private:
  double low_ = 0, high_ = 0;
  /// The slope of the log-density.
  double slope_ = 0;
  double sd_ = 0;
  bool is_power_ = false;
  PowerMixture power_;
  double mass_ = 1;
};

}  // namespace locbayes
