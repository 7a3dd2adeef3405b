// What a law asks of each row, which is known before the law is fitted.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "data/sample.hpp"

namespace locbayes {

/// The readings that a law can produce. Each kind but the first two narrows the one before.
enum class Support {
  kAdditive,  // any, and a weight divides the noise's variance
  kAny,
  kNotNegative,
  kCounts,
  kSuccesses,  // no more than the row's parameter, which is whole too
};

enum class RowFault {
  kNone,
  kWeighted,
  kNegative,
  kFractionalCount,
  kHugeCount,
  kParameterOutOfRange,
  kFractionalParameter,
  kCountWithoutExposure,
  kTooManySuccesses,
};

/// One observed row, in the caller's units.
struct GivenRow {
  double y;
  double weight;
  double parameter;
};

struct RowRules {
  /// As in `noise="…"`.
  const char* law;
  Support support;

  /// The parameter that may differ by row: the divisor of a count, or else the noise's sd. It
  /// points into the `Noise` that the rules came from, and holds one value for each row or, as a
  /// divisor, one for all.
  const char* parameter_name = nullptr;
  const std::vector<double>* parameter = nullptr;

  /// Whether it makes no difference how far below f, or above it, an outlier lies.
  bool ignores_low_outliers = false;
  bool ignores_high_outliers = false;

  /// A last change that the law makes to a new sample.
  std::function<void(Sample&)> adjust{};

  bool has_counts() const { return support >= Support::kCounts; }
  bool has_row_parameter() const {
    return parameter != nullptr && parameter->size() != (has_counts() ? 1 : 0);
  }
  double parameter_at(std::size_t row) const {
    if (parameter == nullptr || parameter->empty()) return 1;
    return (*parameter)[has_row_parameter() ? row : 0];
  }

  RowFault fault(const GivenRow& row) const;
  /// `y_name` is the argument that holds the readings, and `place` reads as "row 3" does.
  [[noreturn]] void refuse_row(const GivenRow& row, const char* y_name,
                               const std::string& place) const;
};

/// Checks a new sample's rows, and folds the law's row parameter into the weights. Counts become
/// rates or proportions, and rows with no exposure or trials are dropped.
Sample apply_rules(const RowRules& rules, Sample sample);

/// The least of the row parameter over the sample. An sd of this size has the weight 1.
double least_parameter(const RowRules& rules, const Sample& sample);

}  // namespace locbayes
