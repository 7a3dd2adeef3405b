// Empirical Bayes for the means of groups, from their raw rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"

namespace locbayes {

struct GroupOptions {
  /// The family of the groups' levels, as in `ShrinkOptions`.
  std::string prior = "auto";
  /// An n × p matrix, row by row. A column that varies within groups is held at its mean over all
  /// rows. One that does not describes the groups, and the prior's centre follows it.
  Values covariates;
  /// 0: every core that the process may use.
  int threads = 0;
};

struct ShrunkGroups {
  /// One row for each group. Its x, se and df are the adjusted means, with their moderated errors.
  Shrunk levels;
  /// The slope of y in each covariate.
  std::vector<double> coefficients;
};

/// `groups` numbers each row's group from 0. A row whose y is NaN, or whose group is negative, is
/// left out, and a group with no rows gets the prior.
ShrunkGroups shrink_groups(Values y, Span<const std::int64_t> groups,
                           const GroupOptions& options = {});

}  // namespace locbayes
