// Fisher scoring around the Gaussian pass, for any likelihood that is smooth.
#pragma once

#include "smooth/curve/search/job.hpp"

namespace locbayes::curve {

/// Consecutive rows, few enough to stay in the cache.
struct Block {
  static constexpr std::size_t kMostRows = 1024;

  std::size_t first;
  Values pilot;
  Values pilot_sd;
  Span<double> reading;
  Span<double> precision;
};

/// Stands a Gaussian in for each row's likelihood. It has the true slope at the pilot, so the
/// passes settle where the true likelihood would. Its precision is Fisher's information near the
/// pilot. Further out it is set so that a tile gains about what it would under the true law.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// Writes the stand-ins. May be called from several threads at once.
  virtual void stand_in(const Block& block) const = 0;

  /// Estimates the law's parameters from a pilot.
  virtual void refit(const CubicPath& pilot) = 0;
};

/// Estimates the parameters that the job's law lacks. `variance` is what a reading tells of f.
void refine_law(const Job& job, const CubicPath& pilot, Link link, const Variance& variance);

/// Passes from near to far as the deviance passes `turn`.
LOCBAYES_INLINE double blend(double near, double far, double deviance, double turn) {
  return far + (near - far) * turn / (turn + deviance);
}

struct ScoringPlan {
  int most_passes;
  /// The factors on the stand-ins' variance as tiles are chosen, and in the bands.
  double variance_for_tiles = 1;
  double variance_for_bands = 1;
  /// The mean square of a last pass's move, in the path's variances. The next would be a small
  /// share of it.
  double last_move = 1;
};

/// One quick pass, for a better pilot.
CubicPath score_roughly(Job& job, Scorer& scorer, const CubicPath& pilot, const ScoringPlan& plan);

/// Passes until the path settles.
Tiled follow_scores(Job& job, Scorer& scorer, CubicPath pilot, const ScoringPlan& plan);

}  // namespace locbayes::curve
