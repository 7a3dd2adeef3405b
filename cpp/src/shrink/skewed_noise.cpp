#include "shrink/skewed_noise.hpp"

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <vector>

#include "support/parallel.hpp"

namespace locbayes::shrinkage {
namespace {

constexpr double kNoticed = 3;  // standard errors
// More, as products of skewed readings have long tails themselves.
constexpr double kBeyondDoubt = 5;

double choose(double n, int k) {
  double ways = 1;
  for (int j = 0; j < k; ++j) ways *= (n - j) / (j + 1);
  return ways;
}

// Of the k-th Hermite polynomial of a normal level with the variance `spread`, when it is estimated
// from the products of n rows whose noise has the variance 1.
double hermite_variance(int k, double n, double spread) {
  double sum = 0, levels = 1;
  for (int j = k; j >= 0; --j) {
    sum += std::pow(choose(k, j), 2) * levels / choose(n, j);
    levels *= (k - j + 1) * spread;
  }
  return sum;
}

// τ² in units of the noise's variance, or NaN if the prior is flat
double spread_of(const Prior& normal, double noise) {
  return normal.best.size() == 1 ? std::pow(normal.unit * normal.best[0].sd / noise, 2) : NAN;
}

// Each group's mean less the prior's centre for it, in units of the noise's sd
std::vector<double> offsets(const GroupMeans& groups, const Prior& normal, double noise,
                            double spread) {
  std::vector<double> offset = groups.mean;
  const std::size_t columns = groups.slopes.size();
  double sum = 0, weights = 0;
  for (std::size_t g = 0; g < offset.size(); ++g) {
    if (groups.size[g] == 0) continue;
    for (std::size_t c = 0; c < columns; ++c)
      offset[g] -= normal.trend.coefficients[c] * groups.covariates[g * columns + c];
    const double weight = 1 / (spread + 1 / groups.size[g]);
    sum += weight * (offset[g] /= noise);
    weights += weight;
  }
  for (double& value : offset) value -= sum / weights;
  return offset;
}

}  // namespace

double noise_sd(const GroupMeans& groups) {
  const auto rows = static_cast<Eigen::Index>(groups.residual.size());
  return Eigen::Map<const Eigen::VectorXd>(groups.residual.data(), rows).stableNorm() /
         std::sqrt(groups.df);
}

double noise_skewness(const GroupMeans& groups) {
  const double noise = noise_sd(groups);
  if (noise == 0) return 0;
  std::vector<double> squares(groups.size.size()), cubes(groups.size.size());
  for (std::size_t i = 0; i < groups.group.size(); ++i) {
    if (i % 4096 == 0) checkpoint();
    const double residual = groups.residual[i] / noise;
    squares[groups.group[i]] += residual * residual;
    cubes[groups.group[i]] += residual * residual * residual;
  }
  double sum = 0, weight = 0, lean = 0, chance = 0;
  for (std::size_t g = 0; g < cubes.size(); ++g) {
    const double n = groups.size[g];
    if (n < 3) continue;
    sum += cubes[g];
    weight += (n - 1) * (n - 2) / n;
    if (squares[g] < 1e-20) continue;  // equal rows, but for rounding
    // Under symmetry either sign is as likely. In its own units, no one group has the whole say.
    const double own = n * cubes[g] / std::pow(squares[g], 1.5);
    lean += own;
    chance += own * own;
  }
  return lean * lean > kNoticed * kNoticed * chance ? sum / weight : 0;
}

// The product of k different rows of a group has the mean θᵏ, whatever the law of the noise.
ShapeEvidence shape_evidence(const GroupMeans& groups, double skewness, const Prior& normal) {
  const double noise = noise_sd(groups), spread = spread_of(normal, noise);
  if (!std::isfinite(spread)) return {};
  const std::vector<double> offset = offsets(groups, normal, noise, spread);
  std::vector<std::array<double, 5>> products(offset.size(), {1, 0, 0, 0, 0});
  for (std::size_t i = 0; i < groups.group.size(); ++i) {
    if (i % 4096 == 0) checkpoint();
    const std::size_t g = groups.group[i];
    const double row = offset[g] + groups.residual[i] / noise;
    for (int k = 4; k > 0; --k) products[g][k] += row * products[g][k - 1];
  }
  double lent = 0;  // to the χ² of the means' skew, by the noise
  std::array<double, 5> score{}, information{};
  for (std::size_t g = 0; g < offset.size(); ++g) {
    const double n = groups.size[g];
    if (n == 0) continue;
    lent += skewness * skewness / n / std::pow(1 + n * spread, 3) / 6;
    const auto power = [&](int k) { return products[g][k] / choose(n, k); };
    for (int k = 3; k <= 4 && k <= n; ++k) {
      const double hermite = k == 3 ? power(3) - 3 * spread * power(1)
                                    : power(4) - 6 * spread * power(2) + 3 * spread * spread;
      const double weight = 1 / hermite_variance(k, n, spread);
      score[k] += weight * hermite;
      information[k] += weight;
    }
  }
  const auto departs = [&](int k) {
    return std::abs(score[k]) > kBeyondDoubt * std::sqrt(information[k]);
  };
  return {lent > kNoticed * kNoticed, departs(3) || departs(4)};
}

}  // namespace locbayes::shrinkage
