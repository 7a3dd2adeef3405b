#include "noise/enormous.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "support/require.hpp"

namespace locbayes {

namespace {

constexpr double kGap = 0x1p100;
constexpr double kWidestGap = 0x1p170;  // that a law which takes readings literally can bear

// The largest reading is of size 1.
bool is_enormous(double y) { return std::abs(y) > 0x1p-10; }

bool is_indifferent_to(const Noise& noise, double y) {
  if (const auto* exponential = std::get_if<noise::Exponential>(&noise)) {
    return (y > 0) == (exponential->side == noise::Side::kAbove);
  }
  return std::holds_alternative<noise::Auto>(noise) ||
         std::holds_alternative<noise::Student>(noise);
}

}  // namespace

void bring_in_enormous_readings(const Noise& noise, Sample& sample) {
  if (sample.y_unit <= 1) return;
  double ordinary = 0;
  std::optional<Index> literal;  // a row that is, or may be, part of f
  for (Index i = 0; i < sample.size(); ++i) {
    const double y = sample.y[i];
    if (!is_enormous(y)) {
      ordinary = std::max(ordinary, std::abs(y));
    } else if (!is_indifferent_to(noise, y) || (i > 0 && is_enormous(sample.y[i - 1]))) {
      literal = literal.value_or(i);
    }
  }
  if (ordinary == 0 || ordinary * kGap > 0x1p-10) return;
  if (literal) {
    require(ordinary * kWidestGap > 1, "y is ", sample.y[*literal] * sample.y_unit, " at row ",
            sample.caller_row(*literal),
            ", over 50 orders of magnitude beyond the ordinary readings, ",
            "which would be lost in rounding: if it marks a missing value, put NaN there");
    return;
  }
  const int exponent = std::ilogb(ordinary);
  for (double& y : sample.y) y = is_enormous(y) ? std::copysign(kGap, y) : std::ldexp(y, -exponent);
  sample.y_unit = std::ldexp(sample.y_unit, exponent);
  sample.find_range_of_y();
}

}  // namespace locbayes
