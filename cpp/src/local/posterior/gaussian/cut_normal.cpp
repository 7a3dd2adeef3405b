#include "local/posterior/gaussian/cut_normal.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace locbayes {
namespace {

using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxCoefficients, kMaxCoefficients>;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMaxCoefficients>;

Matrix inverse_of(const Matrix& positive) {
  return positive.ldlt().solve(Matrix::Identity(positive.rows(), positive.cols()));
}

Coefficients as_coefficients(const Vector& vector) {
  Coefficients result{};
  std::copy(vector.begin(), vector.end(), result.begin());
  return result;
}

Coefficients unit_vector(int p) {
  Coefficients vector{};
  vector[p] = 1;
  return vector;
}

// The point of the box nearest to `mean` in the metric `precision`, by coordinate descent.
Vector mode_in_box(const Vector& mean, const Matrix& precision, double bound) {
  Vector mode = mean.cwiseMax(-bound).cwiseMin(bound);
  for (int sweep = 0; sweep < 1000; ++sweep) {
    double moved = 0;
    for (int p = 0; p < mode.size(); ++p) {
      const double free = mode[p] - precision.col(p).dot(mode - mean) / precision(p, p);
      const double step = std::clamp(free, -bound, bound) - mode[p];
      mode[p] += step;
      moved += step * step * precision(p, p);
    }
    if (moved < 1e-6) break;
  }
  return mode;
}

LOCBAYES_VECTORISED void subtract_half_squares(int count, const double* values, double* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) sums[k] -= values[k] * values[k] / 2;
}

LOCBAYES_VECTORISED void exponentiate_inside(int count, const double* excess, double* logs) {
#pragma omp simd
  for (int k = 0; k < count; ++k) logs[k] = excess[k] <= 0 ? simd::exp(logs[k]) : 0.0;
}

}  // namespace

Summary CutNormal::fit(const Coefficients& mean, const CoefficientMatrix& factor) {
  // Walls further away than this move a median by less than the method of finding it would.
  const double far = size_ == 1 ? 8 : 4;
  mean_ = mean;
  cut_ = false;
  for (int p = 0; p < size_; ++p) {
    sd_[p] = std::sqrt(dot(factor[p], factor[p], size_));
    cut_ = cut_ || std::abs(mean[p]) + far * sd_[p] > bound_;
  }
  if (!cut_) return {mean_[0], sd_[0]};
  if (size_ == 1) return {quantile_on_interval(0.5), sd_on_interval()};
  // A covariance that is singular to rounding leaves nothing to integrate, and the mode stands in.
  cut_ = integrate(factor);
  const double median = quantile(0, 0.5);
  return {median, cut_ ? marginal_.spread().sd : std::min(sd_[0], bound_)};
}

double CutNormal::quantile(int p, double probability) {
  if (!cut_) return std::clamp(mean_[p] + normal_quantile_(probability) * sd_[p], -bound_, bound_);
  if (size_ == 1) return quantile_on_interval(probability);
  cloud_.evaluate(unit_vector(p), 0, scratch_);
  marginal_.assign(cloud_.mass(), scratch_);
  return std::clamp(marginal_.quantile(probability), -bound_, bound_);
}

// Φ(z) = (1 - q) Φ(low) + q Φ(high), mirrored so that the walls lie in the lower tail.
double CutNormal::quantile_on_interval(double probability) const {
  const double side = mean_[0] < 0 ? -1 : 1;
  const double q = side < 0 ? 1 - probability : probability;
  const double log_high = normal::log_cdf((bound_ - side * mean_[0]) / sd_[0]);
  const double log_low = normal::log_cdf((-bound_ - side * mean_[0]) / sd_[0]);
  const double log_share = log_high + std::log(q + (1 - q) * std::exp(log_low - log_high));
  return std::clamp(mean_[0] + side * sd_[0] * normal::quantile_of_log(log_share), -bound_, bound_);
}

// By the midpoint rule, since the closed form cancels far in a tail.
double CutNormal::sd_on_interval() const {
  constexpr int kSteps = 256;
  const double beyond = (std::abs(mean_[0]) - bound_) / sd_[0];
  // The depth d below the near wall, in sd, has the density exp(-d (beyond + d/2)).
  const double deepest = beyond > 0 ? 50 / (std::sqrt(beyond * beyond + 50) + beyond) : 7 - beyond;
  const double step = std::min(deepest, 2 * bound_ / sd_[0]) / kSteps;
  double sums[3] = {};
  for (int k = 0; k < kSteps; ++k) {
    const double depth = (k + 0.5) * step;
    const double density = simd::exp(-depth * (beyond + depth / 2));
    sums[0] += density;
    sums[1] += density * depth;
    sums[2] += density * depth * depth;
  }
  return sd_[0] * std::sqrt(sums[2] / sums[0] - std::pow(sums[1] / sums[0], 2));
}

// Works in units of each coordinate's sd, where the covariance is a correlation.
bool CutNormal::integrate(const CoefficientMatrix& factor) {
  Matrix correlation(size_, size_);
  for (int p = 0; p < size_; ++p) sd_[p] = std::max(sd_[p], 1e-12 * sd_[0]);
  for (int p = 0; p < size_; ++p) {
    for (int q = 0; q < size_; ++q) {
      correlation(p, q) = p == q ? 1 + 1e-9 : dot(factor[p], factor[q], size_) / sd_[p] / sd_[q];
    }
  }
  const Vector per_sd = Eigen::Map<const Vector>(sd_.data(), size_).cwiseInverse();
  const Matrix precision = per_sd.asDiagonal() * inverse_of(correlation) * per_sd.asDiagonal();
  const Vector mean = Eigen::Map<const Vector>(mean_.data(), size_);
  const Vector mode = mode_in_box(mean, precision, bound_);
  const Vector slope = precision * (mean - mode);

  // A wall that holds the mode back leaves an exponential law of rate |slope| beside it.
  Matrix tightened = precision;
  tightened.diagonal().array() += slope.array().square() + 3 / (bound_ * bound_);
  const Matrix guess = inverse_of(tightened).llt().matrixL();
  const Matrix root = precision.llt().matrixL();
  CoefficientMatrix axes{};
  for (int j = 0; j < size_; ++j) axes[j] = as_coefficients(guess.col(j));
  cloud_.start(size_, size_, as_coefficients(mode), axes);

  walls_.clear();
  for (int p = 0; p < size_; ++p) {
    for (const double side : {-1.0, 1.0}) walls_.add(unit_vector(p), side, -bound_);
  }
  // ln density = slope · (t - mode) - |rootᵀ (t - mode)|² / 2
  const auto weigh = [&](double* density) {
    const auto from_mode = [&](const Vector& functional) {
      cloud_.evaluate(as_coefficients(functional), -functional.dot(mode), scratch_);
    };
    from_mode(slope);
    std::copy(scratch_.begin(), scratch_.end(), density);
    for (int p = 0; p < size_; ++p) {
      from_mode(root.col(p));
      subtract_half_squares(cloud_.count(), scratch_.data(), density);
    }
    cloud_.greatest_excess(walls_, scratch_);
    exponentiate_inside(cloud_.count(), scratch_.data(), density);
  };
  // No number of rounds or nodes finds a posterior that is thinner than rounding error.
  const bool thin = (guess.diagonal().array() < 1e-13 * mode.array().abs()).any();
  const bool found =
      thin ? cloud_.settle(weigh, 4) : (cloud_.settle(weigh) || cloud_.effective() > 0);
  if (found && cloud_.refine(Cloud::Grade::kFine, weigh)) return true;
  mean_ = as_coefficients(mode);
  return false;
}

}  // namespace locbayes
