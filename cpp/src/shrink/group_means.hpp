// y = the level of the row's group + covariates · slopes + noise
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

struct GroupMeans {
  /// For each group. The mean is NaN if it has no rows.
  std::vector<double> size, mean;
  /// The error that the slopes add to each mean
  std::vector<double> slope_error;
  /// Row by row, the covariates that describe whole groups, and 0 in place of the others
  std::vector<double> covariates;
  /// Of the others, and 0 in place of those
  std::vector<double> slopes;
  /// Each row that took part: its group, and its residual within that group
  std::vector<std::size_t> group;
  std::vector<double> residual;
  /// The degrees of freedom that are left in all the residuals
  double df = 0;
};

/// From checked rows. The means are those that the groups would have at the average covariates.
GroupMeans group_means(Values y, Span<const std::int64_t> groups, std::size_t count,
                       Values covariates);

}  // namespace locbayes::shrinkage
