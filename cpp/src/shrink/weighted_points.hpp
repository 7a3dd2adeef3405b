#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "locbayes/span.hpp"
#include "shrink/measurements.hpp"

namespace locbayes::shrinkage {

/// In units of the median se, no x or se lies beyond this and no se below its inverse, so that
/// squares and their ratios stay finite.
constexpr double kWidestRatio = 1e60;

/// The factor by which a row's prior is wider than at the median se, which is 1.
inline double stretch(double se, double power) {
  constexpr double kWidest = 1e6;
  return power == 0 ? 1 : std::pow(std::clamp(se, 1 / kWidest, kWidest), power);
}

struct WeightedPoint : Measurement {
  double count = 1;
  /// The sd of the rows that it stands for, if their errors are smaller. `variance` includes it.
  double blur = 0;
};

/// What a prior is fitted to: weighted points, sorted by x, that stand for the rows.
struct WeightedPoints : Measurements {
  using Measurements::Measurements;

  std::vector<double> count, blur;
  double rows = 0;        // Σ count
  double resolution = 1;  // the se of the more precise rows

  WeightedPoint point(std::size_t i) const { return {row(i), count[i], blur[i]}; }
  /// The information about the mean of a normal prior.
  double information(double mean, double sd) const;
  double quantile(double probability) const;
  /// The distance from `centre` that holds every point and `errors` times its se.
  double reach(double centre, double errors) const;
  /// The median distance from 0, scaled to the sd of normal data.
  double robust_sd() const;
};

WeightedPoints make_sample(ErrorLaw law, std::vector<WeightedPoint> points);

/// Estimates with their errors, which are normal if `inverse_df` is empty.
struct NoisyRows {
  Values x, se, inverse_df;

  ErrorLaw law() const { return inverse_df.empty() ? ErrorLaw::kNormal : ErrorLaw::kStudent; }
  Measurement row(std::size_t i) const {
    return {x[i], se[i] * se[i], inverse_df.empty() ? 0 : inverse_df[i]};
  }
  Measurements slice(std::size_t first, std::size_t count) const;
};

/// The rows themselves if they are few; otherwise at most a few thousand points whose likelihood,
/// under any prior, is nearly theirs. x is measured from its centre, and se in its typical size.
/// `fine` doubles the points, for a family so flexible that it would fit their coarseness.
WeightedPoints summarise(const NoisyRows& rows, bool fine = false);

/// What else is known of each row. Any of it may be empty.
struct Carried {
  /// Each point gets the values that are usual where it lies.
  std::array<Values, 2> columns{};
  /// Rows of different kinds share no point.
  Span<const std::uint8_t> kind{};
};

struct SummaryPoint {
  double x, variance, count, blur;
  std::array<double, 2> carried;
  unsigned kind;
};

/// The points of that summary, for any rows that an x and an se describe.
std::vector<SummaryPoint> summary_points(Values x, Values se, const Carried& carried, bool fine);

}  // namespace locbayes::shrinkage
