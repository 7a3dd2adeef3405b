// The patches of one series, in units in which readings and weights are near 1.
#pragma once

#include <vector>

#include "smooth/grid/noise_model.hpp"
#include "smooth/grid/survey/noise_scale.hpp"

namespace locbayes::grid {

/// In robust standard deviations: where outliers begin under a symmetric law, and under a skewed
/// one.
constexpr double kCut = 5;
constexpr double kWideCut = 25;

/// Calls `visit(patch, i)` for each observed cell.
template <class Visit>
void for_cells_of(const SurveyPatches& patches, const Visit& visit) {
  for (const SurveyPatch* patch : patches) {
    for (Offset i = 0; i < patch->cells(); ++i) {
      if (patch->root[i] > 0) visit(*patch, i);
    }
  }
}

struct PatchSurvey {
  PatchSurvey(std::vector<SurveyPatch> found, const MultiIndex& shape, int threads);

  /// Analyses every patch, and picks `white` and `quiet`.
  void analyse(double cut);
  /// After that, looks for correlated noise. If it finds some, only the patches that show it are
  /// kept, and they must not be analysed again. `shape` is how the variance seems to follow the
  /// level.
  void allow_correlation(const NoiseScale& shape);
  /// Strict if the analysis found many outliers, and else lenient.
  OutlierRule outlier_rule() const;
  /// How far one cell may stand out as part of the picture, going by the detail in its busy parts.
  double largest_speck() const;

  template <class Visit>
  void for_cells(const Visit& visit) {
    for (SurveyPatch& patch : patches) {
      for (Offset i = 0; i < patch.cells(); ++i) {
        if (patch.root[i] > 0) visit(patch, i);
      }
    }
  }

  std::vector<SurveyPatch> patches;
  std::array<std::size_t, 2> plane;
  int threads;
  /// Some short runs of observed cells, as they were read.
  std::vector<double> y;
  double centre, scale, root_unit;
  /// To which the patches' readings are rounded, if that shows.
  double step;

  bool analysed = false;
  SurveyPatches white, quiet;
  std::optional<Spectrum> spectrum;
  /// How far the floor is taken for noise. `allow_correlation` can only raise it.
  double floor_share = 0;

 private:
  void pick();

  std::optional<OutlierRule> strict_rule_;
};

}  // namespace locbayes::grid
