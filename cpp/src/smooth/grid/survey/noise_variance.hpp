// How large the noise is, apart from the texture that it lies on.
#pragma once

#include <array>
#include <vector>

#include "noise/law.hpp"
#include "smooth/grid/survey/white_patches.hpp"

namespace locbayes::grid {

/// Whether even the whitest patches may hold more than noise.
bool is_all_texture(const std::vector<SurveyPatch>& patches);

/// The variance of the noise, in the patches' units.
struct NoiseScale {
  /// Of the level.
  Variance curve{1};
  double least = 0;
  /// If it also varies with the place: the least and the most by which it is multiplied.
  std::array<double, 2> local{1, 1};
  /// The largest sd over the smallest.
  double ratio = 1;

  double at(double level) const { return std::max(curve(level), least); }
  bool is_steady() const { return ratio == 1; }
};

/// The noise's variance, where it is `shape` times a constant.
double noise_variance(const std::vector<SurveyPatch>& patches, const NoiseScale& shape = {});

/// Too large a noise wipes out detail, so among texture that estimate errs on the low side. This
/// factor takes it to nearly the most that the patches allow.
double understatement(const std::vector<SurveyPatch>& patches, const NoiseScale& shape = {});

}  // namespace locbayes::grid
