#include "smooth/curve/edge/limits.hpp"

#include <cmath>
#include <utility>

namespace locbayes::curve {

EdgeLimits::EdgeLimits(Values y, Values weight, bool weighted, const std::vector<std::size_t>& ties,
                       int side, double scale)
    : rate(weight), slope(-side), scale(scale) {
  Values half_width;
  if (side == 0 && weighted) {
    Buffer<double>& half_widths = owned_.emplace_back(y.size());
    for (std::size_t i = 0; i < y.size(); ++i) half_widths[i] = 1 / std::sqrt(weight[i]);
    half_width = half_widths;
  }
  for (const int sign : {1, -1}) {
    if (sign != side)
      add_side({static_cast<double>(sign), y, half_width, side == 0 ? 1.0 : 0.0}, ties);
  }
  if (!weighted && ties.empty()) return;
  Buffer<double>& rates = owned_.emplace_back();
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (ties.empty() || i == ties[rates.size()]) rates.push_back(0.0);
    rates.back() += std::sqrt(weight[i]);
  }
  rate = rates;
}

// Of the rows that share an x, only the one with the tightest limit counts.
void EdgeLimits::add_side(LimitSide side, const std::vector<std::size_t>& ties) {
  if (!ties.empty()) {
    const auto room = [&](std::size_t i) {
      return side.half_width_at(i) * scale - side.sign * side.y[i];
    };
    Buffer<double> tightest_y(ties.size() - 1);
    Buffer<double> tightest_half_width(ties.size() - 1);
    for (std::size_t tie = 0; tie + 1 < ties.size(); ++tie) {
      std::size_t tightest = ties[tie];
      for (std::size_t i = tightest; i < ties[tie + 1]; ++i) {
        if (room(i) < room(tightest)) tightest = i;
      }
      tightest_y[tie] = side.y[tightest];
      tightest_half_width[tie] = side.half_width_at(tightest);
    }
    side.y = owned_.emplace_back(std::move(tightest_y));
    side.half_width = owned_.emplace_back(std::move(tightest_half_width));
  }
  sides.push_back(side);
}

}  // namespace locbayes::curve
