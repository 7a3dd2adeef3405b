#pragma once

#include <optional>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {

struct JamesSteinOptions {
  /// One target, or one per row. Empty: the precision-weighted mean of x.
  Values toward;
  /// Keeps the factor from falling below 0, which lowers the risk.
  bool positive_part = true;
  /// Replaces n - 2 (a given target) or n - 3 (the mean).
  std::optional<double> constant;
};

struct SteinSummary {
  double factor = 1;  ///< c in μ + c (x - μ)
  double risk = 0;    ///< Stein's unbiased estimate of the total squared error
};

struct JamesStein : SteinSummary {
  std::vector<double> estimate;
};

/// Pulls every x toward its target by one factor. `se` holds one standard error, or one per row.
/// With unequal errors this is Bock's form, which is minimax for the total squared error.
/// A row with se = 0 keeps its x; one with a NaN or se = ∞ gets its target. Neither adds to the
/// risk.
JamesStein james_stein(Values x, Values se, const JamesSteinOptions& options = {});

/// The same, written into `estimate`, which is as long as x.
SteinSummary james_stein_into(Span<double> estimate, Values x, Values se,
                              const JamesSteinOptions& options = {});

}  // namespace locbayes
