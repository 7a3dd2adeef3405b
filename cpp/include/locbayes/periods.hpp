// The cycles of a curve.
#pragma once

#include <vector>

namespace locbayes {

/// The time by which a cycle runs, where that is not x itself: local time across daylight saving,
/// or months of equal length. It is linear between its knots, and beyond them keeps pace with x.
struct Clock {
  /// Both rise. With no knots, the time is x.
  std::vector<double> x;
  std::vector<double> time;
};

struct Period {
  /// In the units of x.
  double length = 0;
  Clock clock{};
};

}  // namespace locbayes
