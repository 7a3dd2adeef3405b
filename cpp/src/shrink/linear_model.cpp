#include "shrink/linear_model.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <vector>

namespace locbayes::shrinkage {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

ScaledDesign scaled_design(Values covariates, std::size_t rows, bool intercept) {
  const auto columns = static_cast<Index>(covariates.size() / rows);
  if (columns == 0) return {MatrixXd(0, rows), {}, {}};
  const CovariateMap given(covariates.data(), columns, static_cast<Index>(rows));
  VectorXd low = given.col(0), high = low;
  in_blocks(given.cols(), [&](Index first, Index count) {
    low = low.cwiseMin(given.middleCols(first, count).rowwise().minCoeff());
    high = high.cwiseMax(given.middleCols(first, count).rowwise().maxCoeff());
  });
  ScaledDesign design{MatrixXd(columns, rows), VectorXd::Zero(columns), {}};
  if (intercept) design.origin = low + (high / 2 - low / 2);
  design.size = (high - design.origin).cwiseMax(design.origin - low);
  design.size = design.size.unaryExpr([](double s) { return s > 0 ? s : 1.0; });
  in_blocks(given.cols(), [&](Index first, Index count) {
    design.values.middleCols(first, count) =
        (given.middleCols(first, count).colwise() - design.origin).array().colwise() /
        design.size.array();
  });
  return design;
}

MatrixXd weighted_gram(const MatrixXd& design, const VectorXd& weight) {
  MatrixXd gram = MatrixXd::Zero(design.rows(), design.rows());
  in_blocks(design.cols(), [&](Index first, Index count) {
    const MatrixXd weighted =
        design.middleCols(first, count) * weight.segment(first, count).asDiagonal();
    gram.noalias() += weighted * design.middleCols(first, count).transpose();
  });
  return gram;
}

MatrixXd inverse_root(const MatrixXd& gram) {
  if (gram.size() == 0) return gram;
  const VectorXd scale =
      gram.diagonal().unaryExpr([](double d) { return d > 0 ? 1 / std::sqrt(d) : 0.0; });
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(scale.asDiagonal() * gram *
                                                       scale.asDiagonal());
  const VectorXd roots =
      solver.eigenvalues().unaryExpr([](double e) { return e > 1e-11 ? 1 / std::sqrt(e) : 0.0; });
  return roots.asDiagonal() * solver.eigenvectors().transpose() * scale.asDiagonal();
}

PriorTrend make_trend(const VectorXd& slopes, const MatrixXd& root, const VectorXd& origin,
                      const VectorXd& size) {
  const auto to_vector = [](const MatrixXd& values) {
    return std::vector<double>(values.data(), values.data() + values.size());
  };
  return {to_vector(slopes.cwiseQuotient(size)), to_vector(origin),
          to_vector((root * size.cwiseInverse().asDiagonal()).transpose())};
}

}  // namespace locbayes::shrinkage
