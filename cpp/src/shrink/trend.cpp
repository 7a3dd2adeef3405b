#include "shrink/trend.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "shrink/likelihood.hpp"
#include "shrink/linear_model.hpp"
#include "shrink/weighted_points.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::shrinkage {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// The prior, centred on 0, by which the rows are weighted.
PriorMixture working_prior(const WeightedPoints& sample, int fitted, bool normal_only) {
  const Centring centring{false, fitted};
  FamilyFit normal = fit_normal(sample, centring);
  if (normal_only) return normal.best;
  // A trend can pass through as many rows as it has coefficients, which looks like an atom.
  FamilyFit mixture = fit_scale_mixture(sample, centring, 0);
  mixture.parameters += fitted + 2;
  return score(sample, mixture) > score(sample, normal) ? mixture.best : normal.best;
}

VectorXd precisions(const PriorMixture& prior, const NoisyRows& rows) {
  VectorXd result(rows.x.size());
  in_blocks(result.size(), [&](Eigen::Index first, Eigen::Index count) {
    const PointPosteriors own = apply_mixture(prior, rows.slice(first, count));
    std::copy(own.precision.begin(), own.precision.end(), &result[first]);
  });
  return result;
}

}  // namespace

void check_covariates(Values covariates, std::size_t rows) {
  require(covariates.size() % rows == 0, "covariates has ", covariates.size(), " values for ", rows,
          " rows: give each row the same number");
  const std::size_t columns = covariates.size() / rows;
  require(columns <= kMostCovariates, "covariates has ", columns, " columns: give at most ",
          kMostCovariates);
  for (std::size_t i = 0; i < covariates.size(); ++i) {
    if (!std::isfinite(covariates[i])) {
      refuse("covariates is ", covariates[i], " at row ", i / columns, ", column ", i % columns,
             ": fill in that value, or leave the row out");
    }
  }
}

PriorTrend remove_trend(std::vector<double>& x, Values se, Values inverse_df, Values covariates,
                        bool normal_only, Centring& centring) {
  constexpr int kMostSteps = 50;
  const auto rows = static_cast<Eigen::Index>(x.size());
  const auto columns = static_cast<Eigen::Index>(covariates.size() / x.size());
  auto [design, origin, size] = scaled_design(covariates, x.size(), centring.estimated);

  VectorXd residual = Eigen::Map<const VectorXd>(x.data(), rows);
  VectorXd slopes = VectorXd::Zero(columns);
  MatrixXd root;
  double intercept = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    const int fitted = step == 0 ? 0 : centring.parameters();
    const NoisyRows left{residual, se, inverse_df};
    const VectorXd weight = precisions(working_prior(summarise(left), fitted, normal_only), left);
    double gain = 0;
    if (centring.estimated) {
      const double total = weight.sum();
      const VectorXd mean = design * weight / total;
      design.colwise() -= mean;
      origin += mean.cwiseProduct(size);
      const double shift = weight.dot(residual) / total;
      residual.array() -= shift;
      intercept += shift + mean.dot(slopes);
      gain = total * shift * shift;
    }
    root = inverse_root(weighted_gram(design, weight));
    checkpoint();
    centring.slopes = rank_of(root);
    const VectorXd score = root * (design * weight.cwiseProduct(residual));
    const VectorXd change = root.transpose() * score;
    slopes += change;
    residual -= design.transpose() * change;
    // The last step was a hundredth of a standard error.
    if (step > 0 && gain + score.squaredNorm() < 1e-4) break;
  }

  // The intercept stays in x, where the prior's own centre will find it.
  Eigen::Map<VectorXd>(x.data(), rows) = residual.array() + intercept;
  return make_trend(slopes, root, origin, size);
}

std::vector<double> add_trend(const PriorTrend& trend, Values covariates,
                              std::vector<double>& centre) {
  const auto columns = static_cast<Eigen::Index>(trend.coefficients.size());
  const CovariateMap design(covariates.data(), columns, static_cast<Eigen::Index>(centre.size()));
  const CovariateMap root_transposed(trend.covariance_root.data(), columns, columns);
  const Eigen::Map<const VectorXd> origin(trend.origin.data(), columns),
      slopes(trend.coefficients.data(), columns);
  std::vector<double> error(centre.size());
  VectorXd gap(columns), whitened(columns);
  for (std::size_t row = 0; row < centre.size(); ++row) {
    if (row % 64 == 0) checkpoint();
    gap = design.col(static_cast<Eigen::Index>(row)) - origin;
    whitened.noalias() = root_transposed.transpose().lazyProduct(gap);
    centre[row] += gap.dot(slopes);
    error[row] = whitened.stableNorm();
  }
  return error;
}

}  // namespace locbayes::shrinkage
