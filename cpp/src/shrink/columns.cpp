#include "shrink/columns.hpp"

#include "support/require.hpp"

namespace locbayes::shrinkage {

void check_length(Values column, const char* name, std::size_t rows) {
  require(column.size() == 1 || column.size() == rows, name, " has ", column.size(), " values for ",
          rows, " rows: give one value, or one per row");
}

void check_errors_and_targets(Values x, Values se, Values toward) {
  require(!x.empty(), "x is empty: give at least one estimate");
  check_length(se, "se", x.size());
  for (std::size_t row = 0; row < se.size(); ++row) {
    if (se[row] < 0) {
      refuse("se is ", se[row], " at row ", row,
             ": a standard error cannot be negative; use NaN where it is unknown");
    }
  }
  if (!toward.empty()) check_length(toward, "toward", x.size());
  for (std::size_t row = 0; row < toward.size(); ++row) {
    if (!std::isfinite(toward[row])) {
      refuse("toward is ", toward[row], " at row ", row, ": give every row a finite target");
    }
  }
}

void check_no_infinity(Values x) {
  for (std::size_t row = 0; row < x.size(); ++row) {
    if (std::isinf(x[row])) refuse("x is infinite at row ", row, ": use NaN for a missing value");
  }
}

}  // namespace locbayes::shrinkage
