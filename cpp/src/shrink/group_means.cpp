#include "shrink/group_means.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "shrink/families.hpp"
#include "shrink/linear_model.hpp"
#include "shrink/weighted_points.hpp"
#include "support/require.hpp"

namespace locbayes::shrinkage {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Takes each group's mean out of its rows, and returns those means. Measured from a row of its own,
// a group that is constant leaves exactly 0.
MatrixXd take_out_means(MatrixXd& rows, const std::vector<std::size_t>& group, Values size) {
  MatrixXd anchor = MatrixXd::Zero(rows.rows(), static_cast<Index>(size.size())), shift = anchor;
  const auto each_row = [&](const auto& use) {
    in_blocks(rows.cols(), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        for (Index c = 0; c < rows.rows(); ++c) use(rows(c, i), c, static_cast<Index>(group[i]));
      }
    });
  };
  each_row([&](double value, Index c, Index g) { anchor(c, g) = value; });
  each_row([&](double& value, Index c, Index g) { shift(c, g) += value -= anchor(c, g); });
  for (Index g = 0; g < shift.cols(); ++g) shift.col(g) /= std::max(size[g], 1.0);
  each_row([&](double& value, Index c, Index g) { value -= shift(c, g); });
  return anchor + shift;
}

// A group with no rows takes, for a covariate that it lacks, the average of the groups with rows.
void fill_with_averages(std::vector<double>& covariates, Values size) {
  const std::size_t columns = covariates.size() / size.size();
  for (std::size_t c = 0; c < columns; ++c) {
    double average = 0, seen = 0;
    for (std::size_t g = 0; g < size.size(); ++g) {
      if (size[g] > 0) average += (covariates[g * columns + c] - average) / ++seen;
    }
    for (std::size_t g = 0; g < size.size(); ++g) {
      if (std::isnan(covariates[g * columns + c])) covariates[g * columns + c] = average;
    }
  }
}

// The normal equations of a weighted regression, and their solution
struct SlopeFit {
  SlopeFit(MatrixXd information, VectorXd products)
      : gram(std::move(information)),
        pull(std::move(products)),
        root(inverse_root(gram)),
        slopes(root.transpose() * (root * pull)) {}

  // The rise in χ² at other slopes
  double misfit(const VectorXd& other) const {
    return (root * (pull - gram * other)).squaredNorm();
  }

  MatrixXd gram;
  VectorXd pull;
  MatrixXd root;
  VectorXd slopes;
};

// The regression of the groups' means, under the normal prior that fits what `slopes` leave of
// them. All are in units of the noise's sd.
SlopeFit between_groups(const VectorXd& y, const MatrixXd& z, Values size, const VectorXd& slopes) {
  const VectorXd residual = y - z.transpose() * slopes;
  std::vector<double> x, se;
  for (Index g = 0; g < y.size(); ++g) {
    if (size[g] > 0) x.push_back(residual[g]), se.push_back(1 / std::sqrt(size[g]));
  }
  const double first = x[0];
  for (double& value : x) value = std::clamp(value - first, -kWidestRatio, kWidestRatio);
  const double sd = fit_normal(summarise(NoisyRows{x, se, {}}), {}).best[0].sd;
  VectorXd weight(y.size());
  for (Index g = 0; g < y.size(); ++g) weight[g] = size[g] / (1 + size[g] * sd * sd);
  const MatrixXd centred = z.colwise() - z * weight / weight.sum();
  const VectorXd level = y.array() - y.dot(weight) / weight.sum();
  MatrixXd gram = weighted_gram(centred, weight);
  // What is left of a constant column is rounding.
  for (Index c = 0; c < gram.rows(); ++c) {
    if (gram(c, c) < 1e-24 * weight.sum()) gram.row(c).setZero(), gram.col(c).setZero();
  }
  return {std::move(gram), centred * weight.cwiseProduct(level)};
}

// A mixed model takes the slopes from both regressions. But the groups' means mislead if their
// levels go with their covariates. So, as the two disagree by more than chance (Hausman's χ²), the
// slopes move to those from within the groups. Returns them, and the root of their covariance.
std::pair<VectorXd, MatrixXd> pool_slopes(const SlopeFit& within, const VectorXd& y,
                                          const MatrixXd& z, Values size) {
  constexpr int kRounds = 4;
  constexpr double kChance = 4;  // in χ², for each slope that both regressions fit
  VectorXd slopes = within.slopes;
  for (int round = 1;; ++round) {
    const SlopeFit between = between_groups(y, z, size, slopes);
    const SlopeFit both(within.gram + between.gram, within.pull + between.pull);
    slopes = both.slopes;
    if (round < kRounds) continue;
    const double shared = rank_of(within.root) + rank_of(between.root) - rank_of(both.root);
    const double disagreement = within.misfit(slopes) + between.misfit(slopes);
    const double share = disagreement > kChance * shared ? 1 - kChance * shared / disagreement : 0;
    slopes +=
        share * within.root.transpose() * (within.root * (within.pull - within.gram * slopes));
    MatrixXd root(2 * slopes.size(), slopes.size());
    root << std::sqrt(1 - share) * both.root, std::sqrt(share) * within.root;
    return {slopes, root};
  }
}

}  // namespace

GroupMeans group_means(Values y, Span<const std::int64_t> groups, std::size_t count,
                       Values covariates) {
  const std::size_t columns = covariates.size() / y.size();
  GroupMeans result;
  result.size.resize(count);
  result.group.reserve(y.size());
  result.residual.reserve(y.size());
  std::vector<double> kept;
  // A group with no rows may still have covariates.
  result.covariates.resize(count * columns, NAN);
  for (std::size_t row = 0; row < y.size(); ++row) {
    if (row % 4096 == 0) checkpoint();
    if (groups[row] < 0) continue;
    const auto g = static_cast<std::size_t>(groups[row]);
    const Values own = covariates.subspan(row * columns, columns);
    for (std::size_t c = 0; c < columns && result.size[g] == 0; ++c) {
      if (std::isfinite(own[c])) result.covariates[g * columns + c] = own[c];
    }
    if (std::isnan(y[row])) continue;
    result.size[g] += 1;
    result.group.push_back(g);
    result.residual.push_back(y[row]);
    kept.insert(kept.end(), own.begin(), own.end());
  }
  const auto rows = static_cast<Index>(result.group.size());
  require(rows > 0, "no row has both a y and a group: give some");
  fill_with_averages(result.covariates, result.size);

  MatrixXd residual = CovariateMap(result.residual.data(), 1, rows);
  VectorXd mean = take_out_means(residual, result.group, result.size).transpose();
  const double unit = residual.cwiseAbs().maxCoeff();
  require(std::isfinite(unit) && mean.allFinite(),
          "y is too large to add up: give it in larger units");
  ScaledDesign design = scaled_design(kept, rows, true);
  const VectorXd average = design.values.rowwise().mean();
  MatrixXd z = take_out_means(design.values, result.group, result.size).colwise() - average;
  const VectorXd varies = (design.values.array().abs() > 1e-12).rowwise().any().cast<double>();
  design.values.array().colwise() *= varies.array();
  const SlopeFit within(weighted_gram(design.values, VectorXd::Ones(rows)),
                        design.values * residual.transpose());
  residual -= within.slopes.transpose() * design.values;
  result.df = rows - rank_of(within.root) -
              std::count_if(result.size.begin(), result.size.end(), [](double n) { return n > 0; });
  require(result.df > 0, "groups leaves no rows to measure the noise by: give some group more rows",
          columns > 0 ? ", or fewer covariates" : "");

  VectorXd slopes = within.slopes, slope_error = VectorXd::Zero(mean.size());
  const double noise = residual.stableNorm() / std::sqrt(result.df);
  if (varies.any() && noise > 0) {
    const auto [pooled, root] =
        pool_slopes({within.gram, within.pull / noise}, mean / noise, z, result.size);
    slopes = noise * pooled.cwiseProduct(varies);
    slope_error = noise * (root * varies.asDiagonal() * z).colwise().norm();
  }
  mean -= z.transpose() * slopes;
  Eigen::Map<MatrixXd>(result.covariates.data(), z.rows(), z.cols()).array().colwise() *=
      1 - varies.array();
  for (std::size_t g = 0; g < count; ++g)
    result.mean.push_back(result.size[g] > 0 ? mean[static_cast<Index>(g)] : NAN);
  slopes.array() /= design.size.array();
  result.slopes.assign(slopes.begin(), slopes.end());
  result.slope_error.assign(slope_error.begin(), slope_error.end());
  std::copy_n(residual.data(), rows, result.residual.begin());
  return result;
}

}  // namespace locbayes::shrinkage
