#include "shrink/trend.hpp"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "shrink/likelihood.hpp"
#include "shrink/weighted_points.hpp"
#include "support/parallel.hpp"

namespace locbayes::shrinkage {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
// Row-major n × p data, seen as one column per row.
using CovariateMap = Eigen::Map<const MatrixXd>;
constexpr Eigen::Index kChunk = 1024;

// Calls job(first, count) on blocks of rows that fit the cache.
template <class Job>
void in_blocks(Eigen::Index rows, const Job& job) {
  for (Eigen::Index first = 0; first < rows; first += kChunk) {
    checkpoint();
    job(first, std::min(kChunk, rows - first));
  }
}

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

// E[1 / (se² + sd²) | residual]: least squares with these weights is a step of EM.
VectorXd precisions(PriorMixture prior, const VectorXd& residual, Values se) {
  prior.erase(std::remove_if(prior.begin(), prior.end(),
                             [](const PriorComponent& part) { return part.weight == 0; }),
              prior.end());
  VectorXd result(residual.size());
  in_blocks(result.size(), [&](Eigen::Index first, Eigen::Index count) {
    const Eigen::ArrayXd variance = Eigen::Map<const Eigen::ArrayXd>(&se[first], count).square();
    const ComponentDensities likelihood({residual.data() + first, static_cast<std::size_t>(count)},
                                        variance, prior);
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(count), precision = total;
    for (std::size_t k = 0; k < prior.size(); ++k) {
      const auto share =
          prior[k].weight * Eigen::Map<const Eigen::ArrayXd>(likelihood.column(k), count);
      total += share;
      precision += share / (variance + prior[k].sd * prior[k].sd);
    }
    result.segment(first, count) = precision / total;
  });
  return result;
}

// R with RᵀR the pseudo-inverse of `gram`, and a row of zeros for each dependent column.
MatrixXd inverse_root(const MatrixXd& gram) {
  const VectorXd scale =
      gram.diagonal().unaryExpr([](double d) { return d > 0 ? 1 / std::sqrt(d) : 0.0; });
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(scale.asDiagonal() * gram *
                                                       scale.asDiagonal());
  const VectorXd roots =
      solver.eigenvalues().unaryExpr([](double e) { return e > 1e-11 ? 1 / std::sqrt(e) : 0.0; });
  return roots.asDiagonal() * solver.eigenvectors().transpose() * scale.asDiagonal();
}

std::vector<double> to_vector(const MatrixXd& values) {
  return {values.data(), values.data() + values.size()};
}

}  // namespace

PriorTrend remove_trend(std::vector<double>& x, Values se, Values covariates, bool normal_only,
                        Centring& centring) {
  constexpr int kMostSteps = 50;
  const auto rows = static_cast<Eigen::Index>(x.size());
  const auto columns = static_cast<Eigen::Index>(covariates.size() / x.size());
  // Measured from the first row, a constant column is exactly 0; scaled, no square overflows.
  const CovariateMap given(covariates.data(), columns, rows);
  VectorXd origin = centring.estimated ? VectorXd(given.col(0)) : VectorXd::Zero(columns);
  MatrixXd design(columns, rows);
  VectorXd size = VectorXd::Zero(columns);
  in_blocks(rows, [&](Eigen::Index first, Eigen::Index count) {
    auto block = design.middleCols(first, count);
    block = given.middleCols(first, count).colwise() - origin;
    size = size.cwiseMax(block.cwiseAbs().rowwise().maxCoeff());
  });
  size = size.unaryExpr([](double s) { return s > 0 ? s : 1.0; });
  design.array().colwise() /= size.array();

  VectorXd residual = Eigen::Map<const VectorXd>(x.data(), rows);
  VectorXd slopes = VectorXd::Zero(columns);
  MatrixXd root;
  double intercept = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    const int fitted = step == 0 ? 0 : centring.parameters();
    const VectorXd weight =
        precisions(working_prior(summarise(residual, se), fitted, normal_only), residual, se);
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
    MatrixXd gram = MatrixXd::Zero(columns, columns);
    in_blocks(rows, [&](Eigen::Index first, Eigen::Index count) {
      const MatrixXd weighted =
          design.middleCols(first, count) * weight.segment(first, count).asDiagonal();
      gram.noalias() += weighted * design.middleCols(first, count).transpose();
    });
    root = inverse_root(gram);
    checkpoint();
    centring.slopes = static_cast<int>((root.rowwise().squaredNorm().array() > 0).count());
    const VectorXd score = root * (design * weight.cwiseProduct(residual));
    const VectorXd change = root.transpose() * score;
    slopes += change;
    residual -= design.transpose() * change;
    // The last step was a hundredth of a standard error.
    if (step > 0 && gain + score.squaredNorm() < 1e-4) break;
  }

  // The intercept stays in x, where the prior's own centre will find it.
  Eigen::Map<VectorXd>(x.data(), rows) = residual.array() + intercept;
  return {to_vector(slopes.cwiseQuotient(size)), to_vector(origin),
          to_vector((root * size.cwiseInverse().asDiagonal()).transpose())};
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
