#include "smooth/table/column_basis.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/table/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::table {

ColumnBasis::ColumnBasis(const ColumnCoding& coding, std::vector<double> values, int most_knots)
    : coding_(coding) {
  // Some rows show a number's spread well enough.
  const std::size_t stride = is_category() ? 1 : 1 + values.size() / 32768;
  std::vector<double> sorted;
  for (std::size_t i = 0; i < values.size(); i += stride) {
    if (is_category() || values[i] != coding.missing) sorted.push_back(values[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  points_ = sorted;
  points_.erase(std::unique(points_.begin(), points_.end()), points_.end());
  distinct_ = points_.size();
  if (!is_category()) place_knots(sorted, most_knots);

  shares_.setZero(static_cast<Eigen::Index>(points_.size()) + 1);
  for (const double value : values) {
    const auto [node, share] = place(value);
    shares_[node] += 1 - share;
    if (share > 0) shares_[node + 1] += share;
  }
  shares_ /= static_cast<double>(values.size());
}

// The knots are even on a scale that draws in long tails.
void ColumnBasis::place_knots(const std::vector<double>& sorted, int most_knots) {
  const auto [low, high] = coding_.seen;
  points_ = {low};
  if (low == high || sorted.empty()) return;
  const auto quantile = [&](double share) {
    return sorted[static_cast<std::size_t>(share * (sorted.size() - 1))];
  };
  // Kelley's skewness moves the scale's centre toward the dense end, and makes it more of a
  // logarithm.
  const double spread = quantile(0.9) - quantile(0.1);
  const double skewness =
      spread > 0 ? (quantile(0.9) + quantile(0.1) - 2 * quantile(0.5)) / spread : 0;
  centre_ = quantile(std::clamp(0.5 - skewness, 0.1, 0.9));
  knee_ = tuning::kKnee * spread * std::max(std::pow(1 - std::abs(skewness), 2), 0.05);
  knee_ = knee_ > 0 ? std::max(knee_, 1e-9 * (high - low)) : high - low;
  const int steps = distinct_ <= 2 ? 1 : most_knots - 1;
  for (int k = 1; k < steps; ++k) {
    const double knot =
        centre_ + knee_ * std::sinh(warp(low) + (warp(high) - warp(low)) * k / steps);
    if (knot > points_.back() && knot < high) points_.push_back(knot);
  }
  points_.push_back(high);
}

NodePlace ColumnBasis::place(double value) const {
  const auto count = static_cast<int>(points_.size());
  const auto after =
      static_cast<int>(std::upper_bound(points_.begin(), points_.end(), value) - points_.begin());
  if (after == 0) return {count, 0};
  const double below = points_[after - 1];
  if (is_category()) return {below == value ? after - 1 : count, 0};
  return {after - 1,
          after == count ? 0 : static_cast<float>((value - below) / (points_[after] - below))};
}

// A number has a line, and a term for being missing. On the warped scale it has a line, a
// parabola, and cosines whose variances fall as about k⁻⁴.
Eigen::MatrixXd ColumnBasis::terms(std::vector<Term>& kinds) const {
  const auto count = static_cast<Eigen::Index>(points_.size());
  if (is_category()) {
    kinds.assign(count, {kLevels, 1});
    return Eigen::MatrixXd::Identity(count + 1, count).rowwise() - shares_.head(count).transpose();
  }
  const double seen = shares_.head(count).sum();
  const Eigen::ArrayXd shares = shares_.head(count) / std::max(seen, 1e-300);
  Eigen::MatrixXd all = Eigen::MatrixXd::Zero(count + 1, count + 3);
  kinds.clear();
  const auto add = [&](Eigen::ArrayXd values, TermKind kind, double variance) {
    values -= (shares * values).sum();
    const double sd = std::sqrt((shares * values.square()).sum());
    if (!(sd > 1e-12)) return;
    all.col(static_cast<Eigen::Index>(kinds.size())).head(count) = values;
    kinds.push_back({kind, kind == kLinear ? variance / (sd * sd) : variance});
  };
  if (count > 1) {
    const Eigen::Map<const Eigen::ArrayXd> knots(points_.data(), count);
    add((knots - knots[0]) / (knots[count - 1] - knots[0]), kLinear, 1);
  }
  const Eigen::ArrayXd warped = Eigen::ArrayXd::LinSpaced(count, 0, 1);
  if (count > 2) add(warped, kLinear, tuning::kWarpedLine);
  if (count > 2) add((warped - 0.5).square(), kParabola, 1);
  const auto cosines = std::min<Eigen::Index>(count / 2, distinct_ - 1);
  for (int k = 1; k <= cosines && count > 2; ++k) {
    add((kPi * k * warped).cos(), kBend,
        std::pow(k + tuning::kFirstFrequency, -tuning::kSmoothness));
  }
  if (shares_[count] > 0) {
    auto missing = all.col(static_cast<Eigen::Index>(kinds.size()));
    missing.setConstant(-shares_[count]);
    missing[count] = seen;
    kinds.push_back({kLevels, 1});
  }
  return all.leftCols(static_cast<Eigen::Index>(kinds.size()));
}

}  // namespace locbayes::table
