// Tables have categories and missing values. Their coding makes every coordinate a finite number.
#pragma once

#include <vector>

#include "data/sample.hpp"
#include "locbayes/regress.hpp"
#include "support/range.hpp"

namespace locbayes {

struct ColumnCoding {
  /// The coordinate of a level that the data cannot have held
  static constexpr double kNoLevel = -2;

  /// A number is held within those that were seen.
  double encode(double value) const;

  bool is_category = false;
  Range seen{0, 0};
  /// The coordinate of a missing value, which lies below all that were seen
  double missing = -1;
  /// 1 if f must not fall along the column, and -1 if it must not rise
  int direction = 0;
};

struct TableCoding {
  TableCoding(Values x, int dimensions, const RegressOptions& options = {});

  std::vector<ColumnCoding> columns;
};

/// As `make_sample`. If x has categories, missing values, monotone columns or too many columns for
/// a surface, the sample is a table.
Sample make_table_sample(Values x, int dimensions, Values y, const RegressOptions& options,
                         int threads);

}  // namespace locbayes
