#include "noise/enormous.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "data/usual_size.hpp"
#include "support/require.hpp"

namespace locbayes {

namespace {

constexpr double kGap = 0x1p100;
constexpr double kWidestGap = 0x1p170;  // that a law which takes readings literally can bear

}  // namespace

void bring_in_enormous_readings(const RowRules& rules, Sample& sample) {
  const double largest = std::max(-sample.lowest_y, sample.highest_y);
  const double bound = kGap * usual_size(sample.y);
  if (bound == 0 || largest <= bound) return;
  const auto is_enormous = [bound](double y) { return std::abs(y) > bound; };
  double ordinary = 0;
  double least = largest;
  std::optional<Index> literal;  // a row that is, or may be, part of f
  for (Index i = 0; i < sample.size(); ++i) {
    const double y = sample.y[i];
    if (!is_enormous(y)) {
      ordinary = std::max(ordinary, std::abs(y));
      continue;
    }
    least = std::min(least, std::abs(y));
    const bool is_alone = i == 0 || !is_enormous(sample.y[i - 1]);
    const bool is_ignored = y > 0 ? rules.ignores_high_outliers : rules.ignores_low_outliers;
    if (!literal && !(is_alone && is_ignored)) literal = i;
  }
  if (least < kGap * ordinary) return;  // the steep side of a curve
  if (literal) {
    // Beside readings of everyday size, the rest are rather zeros that rounding has left.
    require(sample.y_unit <= 1 || largest < kWidestGap * ordinary, "y is ",
            sample.y[*literal] * sample.y_unit, " at row ", sample.caller_row(*literal),
            ", and such readings lie over 50 orders of magnitude beyond the ",
            "rest, which would be lost in rounding: if they mark missing values, put NaN there");
    return;
  }
  const int exponent = std::ilogb(ordinary);
  for (double& y : sample.y) y = is_enormous(y) ? std::copysign(kGap, y) : std::ldexp(y, -exponent);
  sample.y_unit = std::ldexp(sample.y_unit, exponent);
  sample.find_range_of_y();
}

}  // namespace locbayes
