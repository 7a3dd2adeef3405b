#include "smooth/grid/survey/patch_survey.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/grid/survey/noise_floor.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {

PatchSurvey::PatchSurvey(std::vector<SurveyPatch> found, const MultiIndex& shape, int threads)
    : patches(std::move(found)), plane(plane_of(shape)), threads(threads) {
  std::vector<double> roots;
  constexpr std::size_t kFew = 2048;
  const std::size_t stride = (patches.size() * patches[0].cells() / kFew) | 1U;
  for (std::size_t every : {stride, std::size_t{1}}) {
    if (y.size() >= kFew / 8) break;
    y.clear();
    roots.clear();
    std::size_t seen = 0;
    for_cells([&](SurveyPatch& patch, Offset i) {
      if (seen++ / kPatchSide % every != 0) return;
      y.push_back(patch.given[i]);
      roots.push_back(patch.root[i]);
    });
  }
  std::vector<double> sorted = y;
  centre = select_quantile(sorted, 0.5);
  root_unit = select_quantile(roots, 0.5);
  std::vector<double> deviations;
  for (const double value : y) {
    if (value != centre) deviations.push_back(std::abs(value - centre));
  }
  scale =
      deviations.empty() ? (centre == 0 ? 1 : std::abs(centre)) : select_quantile(deviations, 0.5);
  double pairs = 0;
  double ties = 0;
  double least_gap = kInfinity;
  for_cells([&](SurveyPatch& patch, Offset i) {
    patch.y[i] = std::clamp((patch.given[i] - centre) / scale, -1e30, 1e30);
    patch.root[i] = std::clamp(patch.root[i] / root_unit, 1e-4, 1e4);
    if (i == 0 || patch.root[i - 1] == 0) return;
    const double gap = std::abs(patch.y[i] - patch.y[i - 1]);
    pairs += 1;
    ties += gap == 0 ? 1 : 0;
    least_gap = gap > 0 ? std::min(least_gap, gap) : least_gap;
  });
  step = ties > pairs / 10 && least_gap < kInfinity ? least_gap : 0;
}

void PatchSurvey::analyse(double cut) {
  constexpr std::size_t kTask = 128;
  parallel_for((patches.size() + kTask - 1) / kTask, threads, [&](std::size_t task) {
    for (std::size_t k = task * kTask; k < std::min(patches.size(), (task + 1) * kTask); ++k) {
      patches[k].analyse(cut, step);
    }
  });
  pick();
}

// The noise's sd at each frequency lies between that of the white part and that of the floor.
void PatchSurvey::allow_correlation(const NoiseScale& shape) {
  const std::optional<NoiseFloor> floor = measure_floor(patches, shape, -centre / scale);
  if (!floor) return;
  const double white_variance = noise_variance(patches, shape);
  const double share = std::max(floor_share, share_of_noise(*floor, white_variance));
  if (share == 0) return;
  const double white = std::min(white_variance / floor->variance, 1.0);
  Spectrum found = floor->spectrum;
  found.plane = plane;
  found.between_slices *= share;
  double mean = 0;
  for (double& power : found.power) {
    power = std::pow((1 - share) * std::sqrt(white) + share * std::sqrt(power), 2);
    mean += power / found.power.size();
  }
  for (double& power : found.power) power /= mean;
  // White noise is better served by all the patches, which also show its tails.
  if (mean < 1.1 * white && found.correlation() < 0.1) return;
  floor_share = share;
  spectrum = found;
  // The floor's patches have no outliers.
  if (const OutlierRule rule = outlier_rule(); rule.applies() && !rule.only_alone)
    strict_rule_ = rule;
  std::vector<SurveyPatch> kept;
  for (const auto [patch, variance] : floor->patches) {
    SurveyPatch& as_white = kept.emplace_back(*patch);
    as_white.middle = as_white.high = as_white.both = as_white.corner = as_white.finest =
        mean * variance;
    as_white.likeness = {};
    as_white.has_grain = false;
  }
  patches = std::move(kept);
  pick();
}

void PatchSurvey::pick() {
  white = whitest(patches, kWhite);
  quiet = quietest(patches, kWhite);
  analysed = true;
}

// Glints and specks of a photograph are few where it is quiet, and seldom stand far out.
OutlierRule PatchSurvey::outlier_rule() const {
  if (strict_rule_) return *strict_rule_;
  const bool noiseless = is_noiseless(patches);
  SurveyPatches flat = quiet;
  for (const SurveyPatch& patch : patches) {
    if (noiseless && patch.is_usable() && patch.is_constant()) flat.push_back(&patch);
  }
  double isolated = 0;
  double cells = 0;
  for_cells_of(flat, [&](const SurveyPatch& patch, Offset i) {
    const bool alone = patch.outlier[i] && patch.outliers_beside(i) == 0;
    isolated += alone && patch.residual[i] * patch.residual[i] > 36 * patch.both ? 1 : 0;
    cells += 1;
  });
  const bool many =
      cells > 0 && isolated > 3 + 1e-3 * cells / (noiseless ? 1 : std::pow(clarity(patches), 2));
  if (many) return {2.6F, 0.5F};
  return noiseless ? OutlierRule{} : OutlierRule{5, 3, 0, true};
}

double PatchSurvey::largest_speck() const {
  std::vector<double> energies;
  for (const SurveyPatch* patch : whitest(patches, kInfinity)) energies.push_back(patch->both);
  return energies.empty() ? 0 : 6 * std::sqrt(select_quantile(energies, 0.8));
}

}  // namespace locbayes::grid
