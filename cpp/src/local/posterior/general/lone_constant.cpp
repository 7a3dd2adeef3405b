#include "local/posterior/general/lone_constant.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

void LoneConstant::fit(const Terms& terms) {
  const auto [low, high] = terms.constants();
  low_ = low;
  high_ = high;
  is_power_ = terms.problem().sites.form() == Likelihood::kCeiling;
  if (is_power_) {
    Buffer<double> shape{1};
    double density = 0;
    power_.weigh(terms.digest.count / terms.problem().model.m - 1, {1 / low},
                 high < kInfinity ? Buffer<double>{1 / high} : Buffer<double>(), &density);
    sd_ = power_.take_marginal({&mass_, 1}, shape).sd;
    return;
  }
  // With z = |slope| length / 2, the variance is (1 - (z / sinh z)²) / slope².
  const TaylorSeries& series = terms.digest.series;
  slope_ = series.order > 0 ? series.moments[1] : 0;
  const double z = std::min(std::abs(slope_) * (high - low) / 2, 100.0);
  if (z < 1e-4) slope_ = 0;
  sd_ = slope_ == 0 ? (high - low) / std::sqrt(12.0)
                    : std::sqrt(1 - std::pow(z / std::sinh(z), 2)) / std::abs(slope_);
}

double LoneConstant::quantile(double probability) const {
  if (is_power_) return power_.quantile(probability);
  if (slope_ == 0) return low_ + probability * (high_ - low_);
  const double from_peak = slope_ < 0 ? probability : 1 - probability;
  const double kept = std::expm1(-std::abs(slope_) * (high_ - low_));
  return (slope_ < 0 ? low_ : high_) + std::log1p(std::max(from_peak * kept, 0x1p-53 - 1)) / slope_;
}

}  // namespace locbayes
