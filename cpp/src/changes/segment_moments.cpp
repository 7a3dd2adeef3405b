#include "changes/segment_moments.hpp"

#include <algorithm>
#include <cmath>

#include "changes/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::changes {

SegmentMoments::SegmentMoments(const StandardSeries& series, Index first, Index last)
    : series_(&series), first_(first), last_(last) {
  for (Index row = first + 1; row < last; ++row) add_row(row);
}

void SegmentMoments::add_row(Index row) {
  const StandardSeries& s = *series_;
  add(s.weight[row], {s.x[row], s.x[row] - s.x[row - 1], s.y[row], s.y[row] - s.y[row - 1]});
}

void SegmentMoments::add(double weight, const Eigen::Vector4d& mean) {
  if (weight == 0) return;
  const Eigen::Vector4d shift = mean - mean_;
  const double share = weight / (weight_ + weight);
  scatter_.noalias() += weight_ * share * shift * shift.transpose();
  mean_ += share * shift;
  weight_ += weight;
}

void SegmentMoments::append(const SegmentMoments& next) {
  add_row(next.first_);
  add(next.weight_, next.mean_);
  scatter_ += next.scatter_;
  last_ = next.last_;
}

SegmentFit SegmentMoments::fit() const {
  const StandardSeries& s = *series_;
  const double rows = last_ - first_;
  const double least_variance =
      s.discrete_variance + tuning::kSegmentResolution * tuning::kSegmentResolution / s.size();

  SegmentFit best{-kInfinity, 0, 0};
  for (const double rho : kCorrelations) {
    // Prais and Winsten: regress v = (1 − ρ) y + ρ Δy on u = (1 − ρ) x + ρ Δx. With the first row
    // as the origin, removing the level leaves the share h of the means in the sums of products.
    const double keep = 1 - rho;
    const double first_weight = s.weight[first_] * (1 + rho);
    const double h = first_weight / (first_weight + keep * weight_);
    const auto mean = [&](int k, double origin) {
      return keep * (mean_[k] - origin) + rho * mean_[k + 1];
    };
    const auto product = [&](int j, int k, double means) {
      return keep * keep * scatter_(j, k) + keep * rho * (scatter_(j, k + 1) + scatter_(j + 1, k)) +
             rho * rho * scatter_(j + 1, k + 1) + h * weight_ * means;
    };
    const double u = mean(0, s.x[first_]);
    const double v = mean(2, s.y[first_]);
    const double uu = product(0, 0, u * u);
    const double uv = product(0, 2, u * v);
    const double vv = product(2, 2, v * v);

    // ln evidence ≈ −½ (n ln σ² + RSS/σ²) − penalties. White noise that is added to y adds
    // (1 + ρ²) times its variance to σ².
    const auto consider = [&](double slope, double freedom, double penalty) {
      const double squares = std::max(vv - slope * uv, 0.0) + tuning::kPriorRows * s.usual_variance;
      const double variance = squares / freedom + least_variance * (1 + rho * rho);
      const double log_evidence =
          -(rows * std::log(variance) + freedom) / 2 - penalty - tuning::kCorrelationPenalty * rho;
      if (log_evidence > best.log_evidence) best = {log_evidence, rho, slope};
    };
    consider(0, rows - 1, 0);
    if (uu > 0 && s.x[last_ - 1] > s.x[first_]) consider(uv / uu, rows - 2, tuning::kSlopePenalty);
  }
  return best;
}

}  // namespace locbayes::changes
