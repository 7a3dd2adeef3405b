// The floor of a picture: the spectrum and the variance of its quietest parts, level by level.
// Whatever noise there is lies within it, whether that is white or not.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "smooth/grid/survey/noise_variance.hpp"

namespace locbayes::grid {

struct NoiseFloor {
  struct QuietPatch {
    const SurveyPatch* patch;
    /// Of a cell, at weight 1.
    double variance;
  };

  /// Its plane is not set.
  Spectrum spectrum;
  /// Those of the levels at which the floor shows, in the survey's order.
  std::vector<QuietPatch> patches;
  /// Of a cell, at the usual level among those, in units of the expected shape.
  double variance = 0;

  // What tells noise from texture

  /// The log power in four rings of frequency. Each lies about 1.7 times as far out as the last.
  std::array<double, 4> rings{};
  /// The log of the variance among the patches' levels, over what the floor alone would give.
  double contrast = 0;
  /// The sd of the quiet patches' log energies, over what Gaussian noise would give.
  double unevenness = 0;
  /// The share of their cosines that are all but 0, as a compressor leaves them.
  double dropped = 0;
  /// By how much the sd of its log variance among the levels exceeds twice what a law leaves of it.
  double following = 0;
};

/// The patches are analysed. `shape` is how the variance is expected to follow the level. The
/// caller's readings are 0 at the level `zero`. Nothing if too few patches are whole.
std::optional<NoiseFloor> measure_floor(const std::vector<SurveyPatch>& patches,
                                        const NoiseScale& shape, double zero);

/// How far the floor is noise, from 0 to 1, beyond the white part that it has in any case.
double share_of_noise(const NoiseFloor& floor, double white_variance);

}  // namespace locbayes::grid
