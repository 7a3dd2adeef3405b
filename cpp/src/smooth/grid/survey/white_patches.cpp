#include "smooth/grid/survey/white_patches.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// With fewer white patches than this, texture is everywhere.
constexpr double kClearShare = 0.65;

}  // namespace

SurveyPatches whitest(const std::vector<SurveyPatch>& patches, double most) {
  SurveyPatches varied;
  std::vector<double> colours;
  for (const SurveyPatch& patch : patches) {
    if (!patch.is_usable() || patch.is_constant()) continue;
    varied.push_back(&patch);
    colours.push_back(patch.colour());
  }
  if (varied.empty()) return {};
  const double limit = std::max(most, select_quantile(colours, 1.0 / 6));
  varied.erase(std::remove_if(varied.begin(), varied.end(),
                              [&](const SurveyPatch* patch) { return patch->colour() > limit; }),
               varied.end());
  return varied;
}

// The other patches of a window say much about texture, and nothing about a patch's own noise.
SurveyPatches quietest(const std::vector<SurveyPatch>& patches, double most) {
  const auto tint = [](const SurveyPatch& patch) {
    return patch.is_usable() && !patch.is_constant() ? std::min(patch.colour(), 2.5) : 2.5;
  };
  // The sum of the tints of each window, and their number
  std::map<std::size_t, std::array<double, 2>> windows;
  for (const SurveyPatch& patch : patches) {
    windows[patch.window][0] += tint(patch);
    windows[patch.window][1] += 1;
  }
  const auto around = [&](const SurveyPatch* patch) {
    const auto [sum, count] = windows[patch->window];
    return (sum - tint(*patch) + 1) / count;
  };
  constexpr std::size_t kFewest = 64;
  SurveyPatches white = whitest(patches, most);
  std::vector<std::pair<double, const SurveyPatch*>> ranked;
  for (const SurveyPatch* patch : white) ranked.emplace_back(around(patch), patch);
  std::sort(ranked.begin(), ranked.end());
  white.resize(std::min(white.size(), std::max(kFewest, white.size() / 3)));
  for (std::size_t k = 0; k < white.size(); ++k) white[k] = ranked[k].second;
  return white;
}

SurveyPatches without_corners(SurveyPatches patches) {
  if (patches.empty()) return {};
  std::vector<double> energies;
  for (const SurveyPatch* patch : patches) energies.push_back(patch->both);
  const double most = 2.2 * select_median(energies);
  patches.erase(std::remove_if(patches.begin(), patches.end(),
                               [&](const SurveyPatch* patch) { return patch->both > most; }),
                patches.end());
  return patches;
}

double clarity(const std::vector<SurveyPatch>& patches) {
  const SurveyPatches white = whitest(patches, kWhite);
  double fill = 0;
  for (const SurveyPatch* patch : white) fill += patch->fill;
  return fill / std::max<double>(white.size(), kClearShare * whitest(patches, kInfinity).size());
}

bool is_mostly_white(const std::vector<SurveyPatch>& patches) {
  return whitest(patches, kWhite).size() > kClearShare * whitest(patches, kInfinity).size();
}

bool is_noiseless(const std::vector<SurveyPatch>& patches) {
  double constant = 0;
  double varied = 0;
  double white = 0;
  for (const SurveyPatch& patch : patches) {
    if (!patch.is_usable()) continue;
    (patch.is_constant() ? constant : varied) += 1;
    if (!patch.is_constant() && patch.colour() < kWhite) white += 1;
  }
  return constant > 0 && constant > varied / 4 && white <= 0.4 * varied;
}

}  // namespace locbayes::grid
