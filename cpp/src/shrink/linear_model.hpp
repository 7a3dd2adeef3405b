// The linear algebra that the regressions on covariates share. A design has one column for each row
// of the data, which is how a row-major n × p array lies.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstddef>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"
#include "support/parallel.hpp"

namespace locbayes::shrinkage {

using CovariateMap = Eigen::Map<const Eigen::MatrixXd>;

/// Calls job(first, count) on blocks of rows that fit the cache.
template <class Job>
void in_blocks(Eigen::Index rows, const Job& job) {
  constexpr Eigen::Index kChunk = 1024;
  for (Eigen::Index first = 0; first < rows; first += kChunk) {
    checkpoint();
    job(first, std::min(kChunk, rows - first));
  }
}

/// values = (covariates - origin) / size, within ±1, so that no square overflows.
struct ScaledDesign {
  Eigen::MatrixXd values;
  Eigen::VectorXd origin, size;
};

/// The origin is 0, or with an intercept the middle of each range. A constant is then exactly 0.
ScaledDesign scaled_design(Values covariates, std::size_t rows, bool intercept);

/// Σ weight · z zᵀ
Eigen::MatrixXd weighted_gram(const Eigen::MatrixXd& design, const Eigen::VectorXd& weight);

/// R with RᵀR the pseudo-inverse of `gram`, and a row of zeros for each dependent column.
Eigen::MatrixXd inverse_root(const Eigen::MatrixXd& gram);

inline int rank_of(const Eigen::MatrixXd& root) {
  return static_cast<int>((root.rowwise().squaredNorm().array() > 0).count());
}

/// In the caller's units, from the slopes on a scaled design and the root of their covariance.
PriorTrend make_trend(const Eigen::VectorXd& slopes, const Eigen::MatrixXd& root,
                      const Eigen::VectorXd& origin, const Eigen::VectorXd& size);

}  // namespace locbayes::shrinkage
