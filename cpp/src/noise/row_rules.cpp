#include "noise/row_rules.hpp"

#include <algorithm>

#include "noise/enormous.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr double kLargestCount = 1e18;
// A count that has been through a division and a product may be off in its last digits.
constexpr double kCountTolerance = 1e-9;

LOCBAYES_INLINE RowFault find_fault(Support support, const GivenRow& row) {
  const auto [y, weight, parameter] = row;
  if (support != Support::kAdditive && weight != 1) return RowFault::kWeighted;
  if (support >= Support::kNotNegative && y < 0) return RowFault::kNegative;
  if (support < Support::kCounts) {
    return parameter > 0 && parameter < kInfinity ? RowFault::kNone
                                                  : RowFault::kParameterOutOfRange;
  }
  if (y > kLargestCount) return RowFault::kHugeCount;
  if (std::abs(y - std::rint(y)) > kCountTolerance * y) return RowFault::kFractionalCount;
  if (parameter == 0) return y == 0 ? RowFault::kNone : RowFault::kCountWithoutExposure;
  if (!(parameter > 1e-100 && parameter < 1e100)) return RowFault::kParameterOutOfRange;
  if (support != Support::kSuccesses) return RowFault::kNone;
  if (parameter != std::rint(parameter)) return RowFault::kFractionalParameter;
  return y > parameter * (1 + kCountTolerance) ? RowFault::kTooManySuccesses : RowFault::kNone;
}

LOCBAYES_INLINE GivenRow given_row(const RowRules& rules, const Sample& sample, Index i) {
  return {sample.y[i] * sample.y_unit, sample.weight_at(i) * sample.weight_unit,
          rules.parameter_at(sample.caller_row(i))};
}

// The first row that has one, or the number of rows
LOCBAYES_VECTORISED Index first_fault(const RowRules& rules, const Sample& sample) {
  Index i = 0;
  while (i < sample.size() &&
         find_fault(rules.support, given_row(rules, sample, i)) == RowFault::kNone) {
    ++i;
  }
  return i;
}

void check_rows(const RowRules& rules, const Sample& sample) {
  if (rules.has_row_parameter()) {
    require(rules.parameter->size() == sample.caller_rows, rules.parameter_name,
            " and y differ in length: ", rules.parameter->size(), " and ", sample.caller_rows);
  } else if (rules.support == Support::kAdditive) {
    return;
  }
  const Index i = first_fault(rules, sample);
  if (i == sample.size()) return;
  rules.refuse_row(given_row(rules, sample, i), "y", "row " + std::to_string(sample.caller_row(i)));
}

void divide_counts(const RowRules& rules, Sample& sample) {
  const double highest = rules.support == Support::kSuccesses ? 1 / sample.y_unit : kInfinity;
  if (!rules.has_row_parameter() && rules.parameter_at(0) == 1 && sample.highest_y <= highest)
    return;
  sample.weight.resize(sample.y.size());
  for (Index i = 0; i < sample.size(); ++i) {
    const double divisor = sample.weight[i] = rules.parameter_at(sample.caller_row(i));
    if (divisor > 0) sample.y[i] = std::min(sample.y[i] / divisor, highest);
  }
  sample.drop_weightless_rows();
  require(sample.size() > 0, rules.parameter_name,
          " is 0 at every observed row, so nothing was observed");
  sample.normalise_weights();
}

void divide_weights_by_variances(const RowRules& rules, Sample& sample) {
  const double least = least_parameter(rules, sample);
  sample.weight.resize(sample.y.size(), 1);
  for (Index i = 0; i < sample.size(); ++i) {
    const double ratio = least / rules.parameter_at(sample.caller_row(i));
    sample.weight[i] *= ratio * ratio;
  }
  sample.normalise_weights();
}

}  // namespace

RowFault RowRules::fault(const GivenRow& row) const { return find_fault(support, row); }

void RowRules::refuse_row(const GivenRow& row, const char* y_name, const std::string& place) const {
  switch (fault(row)) {
    case RowFault::kWeighted:
      refuse("weights must be 0 or 1 under ", law, " noise, which has no scale to divide, but ",
             place, " has ", row.weight,
             ": give counts an exposure or their trials, or repeat a row to count it twice");
    case RowFault::kNegative:
      refuse(y_name, " is negative at ", place, " (", row.y, "), which ", law,
             " noise cannot produce: choose an additive law");
    case RowFault::kHugeCount:
      refuse(y_name, " is ", row.y, " at ", place,
             ", which is too large to be a count: if it marks a missing value, put NaN there");
    case RowFault::kFractionalCount:
      refuse(y_name, " must hold whole counts under ", law, " noise, but ", place, " is ", row.y,
             ": give the counts, and their divisor as the ", parameter_name);
    case RowFault::kCountWithoutExposure:
      refuse(place, " has a count of ", row.y, " and ", parameter_name,
             " of 0: correct one of them");
    case RowFault::kFractionalParameter:
      refuse(parameter_name, " must be whole numbers, but at ", place, " it is ", row.parameter);
    case RowFault::kTooManySuccesses:
      refuse(y_name, " exceeds ", parameter_name, " at ", place, ": give the number of ",
             parameter_name, " in the law, as in ", parameter_name, "=10");
    default:
      refuse(parameter_name, " must be ",
             has_counts() ? "0 or lie between 1e-100 and 1e100" : "positive and finite",
             ", but at ", place, " it is ", row.parameter);
  }
}

Sample apply_rules(const RowRules& rules, Sample sample) {
  bring_in_enormous_readings(rules, sample);
  check_rows(rules, sample);
  if (rules.has_counts()) {
    divide_counts(rules, sample);
  } else if (rules.has_row_parameter()) {
    divide_weights_by_variances(rules, sample);
  }
  if (rules.adjust) rules.adjust(sample);
  return sample;
}

double least_parameter(const RowRules& rules, const Sample& sample) {
  double least = kInfinity;
  for (Index i = 0; i < sample.size(); ++i) {
    least = std::min(least, rules.parameter_at(sample.caller_row(i)));
  }
  return least;
}

}  // namespace locbayes
