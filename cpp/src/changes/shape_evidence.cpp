#include "changes/shape_evidence.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "changes/segment_moments.hpp"
#include "changes/tuning.hpp"
#include "support/simd.hpp"

namespace locbayes::changes {
namespace {

/// Least squares under AR(1) noise, a term at a time, by Gram–Schmidt.
class StepwiseRegression {
 public:
  /// Fits a constant.
  StepwiseRegression(const CutBins& bins, double rho)
      : rho_(rho),
        least_variance_(bins.least_variance * (1 + rho * rho)),
        root_weight_((bins.weight / bins.weight.mean()).sqrt()),
        residual_(whitened(bins.y)) {
    // The Occam factor of the level, which the readings fix better the less they are correlated.
    const auto steps = static_cast<double>(bins.y.size() - 1);
    penalty_ = std::log1p(steps * (1 - rho) / (1 + rho)) / 2 + tuning::kBinCorrelationPenalty * rho;
    add(Eigen::ArrayXd::Ones(bins.y.size()), 0);
  }

  StepwiseRegression with(const Eigen::ArrayXd& term, double penalty) const {
    StepwiseRegression longer = *this;
    longer.add(term, penalty);
    return longer;
  }

  double mean_square() const { return residual_.square().mean(); }

  double log_evidence() const {
    const auto size = static_cast<double>(residual_.size());
    const double freedom = size - static_cast<double>(basis_.size());
    const double variance = residual_.square().sum() / freedom + least_variance_;
    return -((size - 1) * std::log(variance) + freedom) / 2 - penalty_;
  }

 private:
  Eigen::ArrayXd whitened(const Eigen::ArrayXd& values) const {
    // Under a random walk, any positive weight lets the first value fix the level.
    const double first_factor = rho_ < 1 ? std::sqrt(1 - rho_ * rho_) : 1;
    const Eigen::Index steps = values.size() - 1;
    Eigen::ArrayXd result(values.size());
    result << first_factor * values[0], values.tail(steps) - rho_ * values.head(steps);
    return result * root_weight_;
  }

  void add(const Eigen::ArrayXd& term, double penalty) {
    constexpr double kLeastNewShare = 1e-20;
    penalty_ += penalty;
    Eigen::ArrayXd column = whitened(term);
    const double whole = column.square().sum();
    for (const Eigen::ArrayXd& earlier : basis_) column -= (column * earlier).sum() * earlier;
    const double rest = column.square().sum();
    if (rest <= kLeastNewShare * whole) return;
    column /= std::sqrt(rest);
    residual_ -= (residual_ * column).sum() * column;
    basis_.push_back(std::move(column));
  }

  double rho_;
  double least_variance_;
  double penalty_;
  Eigen::ArrayXd root_weight_;
  Eigen::ArrayXd residual_;
  std::vector<Eigen::ArrayXd> basis_;
};

/// The cut, and the nearest fifth of the bins on each side. Two free lines place a kink poorly.
std::vector<double> candidate_knots(const Eigen::ArrayXd& x) {
  const Eigen::Index left = (x < 0).count();
  std::vector<double> knots{0};
  for (Eigen::Index k = left - 1 - left / 5; k <= left + (x.size() - left) / 5; ++k)
    knots.push_back(x[k]);
  return knots;
}

}  // namespace

SegmentEvidence weigh_shapes(const CutBins& bins) {
  const Eigen::ArrayXd& x = bins.x;
  const Eigen::ArrayXd step = (x > 0).cast<double>();
  const std::vector<double> knots = candidate_knots(x);
  double smooth = -kInfinity;
  SegmentEvidence best{-kInfinity, -kInfinity, 0};
  for (const double rho : kCorrelations) {
    const StepwiseRegression constant(bins, rho);
    const StepwiseRegression line = constant.with(x, tuning::kLinePenalty);
    const StepwiseRegression parabola = line.with(x.square(), tuning::kCurvePenalty);
    const StepwiseRegression cubic = parabola.with(x.cube(), tuning::kCurvePenalty);
    const StepwiseRegression two_lines = line.with(x.max(0.0), tuning::kKinkAtStepPenalty);
    for (const StepwiseRegression* trend : {&constant, &line, &parabola, &cubic})
      smooth = std::max(smooth, trend->log_evidence());
    for (const StepwiseRegression* trend : {&constant, &line, &cubic, &two_lines})
      best.step = std::max(best.step, trend->with(step, 0).log_evidence());
    for (const double knot : knots) {
      const double kink = line.with(x.max(knot), 0).log_evidence();
      if (kink > best.kink) best = {best.step, kink, knot};
    }
  }
  return {best.step - smooth, best.kink - smooth, best.knot};
}

double variance_explained(CutBins bins) {
  bins.weight.setOnes();
  const StepwiseRegression line = StepwiseRegression(bins, 0).with(bins.x, 0);
  const StepwiseRegression two_lines =
      line.with((bins.x > 0).cast<double>(), 0).with(bins.x.max(0.0), 0);
  return std::max(line.mean_square() - two_lines.mean_square(), 0.0);
}

}  // namespace locbayes::changes
