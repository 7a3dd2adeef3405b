// Tells correlated noise from texture. Noise is equally strong in every quiet patch of one level,
// and its correlation dies out within a few cells: its spectrum is a plateau that ends in a fall.
// Texture varies in strength, and its power keeps rising toward low frequencies.
#pragma once

#include <optional>
#include <vector>

#include "smooth/grid/survey/patch.hpp"

namespace locbayes::grid {

struct CorrelatedNoise {
  Spectrum spectrum;
  /// Those that show it. Every band of each holds the variance of a cell, as if the noise were
  /// white.
  std::vector<SurveyPatch> patches;
};

/// Nothing if the noise is white, or if texture could explain its colour. The patches are analysed,
/// and the caller's readings are 0 at the level `zero`. `is_speckle` is the caller's word.
std::optional<CorrelatedNoise> find_correlated_noise(const std::vector<SurveyPatch>& patches,
                                                     double zero, bool is_speckle);

}  // namespace locbayes::grid
