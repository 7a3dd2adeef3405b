#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// In units of the median se, no x or se lies beyond this and no se below its inverse, so that
/// squares and their ratios stay finite.
constexpr double kWidestRatio = 1e60;

/// The factor by which a row's prior is wider than at the median se, which is 1.
inline double stretch(double se, double power) {
  constexpr double kWidest = 1e6;
  return power == 0 ? 1 : std::pow(std::clamp(se, 1 / kWidest, kWidest), power);
}

/// What a prior is fitted to: weighted points, sorted by x, that stand for the rows.
struct WeightedPoints {
  std::vector<double> x, variance, count, blur;
  double rows = 0;        // Σ count
  double resolution = 1;  // the se of the more precise rows

  std::size_t size() const { return x.size(); }
  double quantile(double probability) const;
  /// The distance from `centre` that holds every point and `errors` times its se.
  double reach(double centre, double errors) const;
  /// The median distance from 0, scaled to the sd of normal data.
  double robust_sd() const;
};

struct WeightedPoint {
  double x, variance, count;
  /// The sd of the rows that it stands for, if their errors are smaller. `variance` includes it.
  double blur = 0;
};

WeightedPoints make_sample(std::vector<WeightedPoint> points);

/// The rows themselves if they are few; otherwise at most a few thousand points whose likelihood,
/// under any prior, is nearly theirs. x is measured from its centre, and se in its typical size.
/// `fine` doubles the points, for a family so flexible that it would fit their coarseness.
WeightedPoints summarise(Values x, Values se, bool fine = false);

}  // namespace locbayes::shrinkage
