#include "noise/enormous.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

void bring_in_enormous_readings(const Noise& noise, Sample& sample) {
  constexpr double kGap = 0x1p100;
  const auto* exponential = std::get_if<noise::Exponential>(&noise);
  const bool centred =
      std::holds_alternative<noise::Auto>(noise) || std::holds_alternative<noise::Student>(noise);
  if (sample.y_unit <= 1 || (!centred && exponential == nullptr)) return;

  // The largest reading is now of size 1.
  const auto is_enormous = [&](double y) { return std::abs(y) > 1 / 0x1p10; };
  double ordinary = 0;
  for (std::size_t i = 0; i < sample.y.size(); ++i) {
    const double y = sample.y[i];
    if (!is_enormous(y)) {
      ordinary = std::max(ordinary, std::abs(y));
    } else if ((i > 0 && is_enormous(sample.y[i - 1])) ||
               (!centred && (y > 0) != (exponential->side == noise::Side::kAbove))) {
      return;  // it may be part of f
    }
  }
  if (ordinary == 0 || ordinary * kGap > 1 / 0x1p10) return;
  const int exponent = std::ilogb(ordinary);
  for (double& y : sample.y) y = is_enormous(y) ? std::copysign(kGap, y) : std::ldexp(y, -exponent);
  sample.y_unit = std::ldexp(sample.y_unit, exponent);
  sample.find_range_of_y();
}

}  // namespace locbayes
