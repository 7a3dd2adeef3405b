#include "data/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/usual_size.hpp"
#include "support/require.hpp"
#include "support/scan.hpp"

namespace locbayes {

double Sample::y_rounding() const {
  const double usual = usual_size(y);
  const double size = usual > 0 ? usual : std::max(-lowest_y, highest_y);
  return 8 * std::numeric_limits<double>::epsilon() * std::max(size, 0x1p-192);
}

void Sample::find_range_of_y() {
  const Range range = range_of(y);
  lowest_y = range.low;
  highest_y = range.high;
}

double Sample::caller_scale(double size) const {
  return std::max(size * (y_unit * std::sqrt(weight_unit)),
                  std::numeric_limits<double>::denorm_min());
}

Index Sample::end_of_tie(Index i) const {
  constexpr Index kUsualTie = 8;
  const Index near = i + std::min(kUsualTie, size() - i);
  for (Index next = i + 1; next < near; ++next) {
    if (x[next] > x[i]) return next;
  }
  return static_cast<Index>(std::upper_bound(x.begin() + near, x.end(), x[i]) - x.begin());
}

void Sample::normalise_weights() {
  const auto [lightest, heaviest] = std::minmax_element(weight.begin(), weight.end());
  const double unit = *heaviest;
  require(*lightest / unit >= 1e-100 && unit < kInfinity,
          "weights (or 1/sd²) differ by more than a factor of 1e100: give the lightest weight 0");
  weight_unit *= unit;
  if (*lightest == unit) weight = {};
  for (double& value : weight) value /= unit;
}

Sample Sample::pick(const std::vector<std::size_t>& places) const {
  Sample some;
  some.y_unit = y_unit;
  some.weight_unit = weight_unit;
  some.caller_rows = caller_rows;
  for (const std::size_t i : places) {
    some.x.push_back(x[i]);
    some.y.push_back(y[i]);
    some.rows.push_back(caller_row(static_cast<Index>(i)));
    if (!weight.empty()) some.weight.push_back(weight[i]);
  }
  some.survey_rows();
  return some;
}

void Sample::drop_weightless_rows() {
  if (std::find(weight.begin(), weight.end(), 0.0) != weight.end()) {
    if (rows.empty()) {
      rows.resize(x.size());
      std::iota(rows.begin(), rows.end(), 0);
    }
    const auto drop = [this](auto& column) {
      const std::size_t width = column.size() / weight.size();
      std::size_t kept = 0;
      for (std::size_t i = 0; i < column.size(); ++i) {
        if (weight[i / width] > 0) column[kept++] = column[i];
      }
      column.resize(kept);
    };
    drop(x);
    drop(y);
    drop(rows);
    drop(points);
    drop(weight);
  }
  if (!x.empty()) survey_rows();
}

void Sample::survey_rows() {
  site.clear();
  if (std::adjacent_find(x.begin(), x.end()) != x.end()) {
    site.resize(x.size(), 0);
    for (std::size_t i = 1; i < x.size(); ++i) {
      site[i] = site[i - 1] + (x[i] > x[i - 1] ? 1 : 0);
    }
  }
  find_range_of_y();
}

}  // namespace locbayes
