#include "smooth/grid/survey/atoms.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace locbayes::grid {
namespace {

// Whether half its observed cells have this value, or it has none
bool is_full_of(const SurveyPatch& patch, double value) {
  Offset seen = 0;
  Offset others = 0;
  for (Offset i = 0; i < patch.cells(); ++i) {
    seen += patch.root[i] > 0 ? 1 : 0;
    others += patch.root[i] > 0 && patch.given[i] != value ? 1 : 0;
  }
  return 2 * others <= seen;
}

// Of the values that fill a patch: the lowest, the highest and the commonest
std::vector<double> candidates_among(const std::vector<SurveyPatch>& patches) {
  std::map<double, int> counts;
  for (const SurveyPatch& patch : patches) {
    const auto first = patch.root.begin();
    if (std::all_of(first, first + patch.cells(), [](double root) { return root > 0; }) &&
        !patch.varies())
      ++counts[patch.given[0]];
  }
  if (counts.empty()) return {};
  const auto commonest =
      std::max_element(counts.begin(), counts.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  std::vector<double> values{counts.begin()->first, commonest->first, counts.rbegin()->first};
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// How a value lies among the others, from the runs of three cells along either axis
struct AtomTally {
  double others = 0;  // runs whose middle has another value,
  double beside = 0;  // of which the first has this one
  double tied = 0;    // or the middle's
  double alone = 0;   // runs in which only the middle has it

  AtomTally(const std::vector<SurveyPatch>& patches, double value) {
    for (const SurveyPatch& patch : patches) {
      for (Offset i = 0; i < patch.cells(); ++i) {
        const Offset column = i % patch.columns;
        if (column > 0 && column + 1 < patch.columns) add(patch, i, 1, value);
        if (i >= patch.columns && i + patch.columns < patch.cells())
          add(patch, i, patch.columns, value);
      }
    }
  }

  void add(const SurveyPatch& patch, Offset i, Offset step, double value) {
    if (patch.root[i - step] == 0 || patch.root[i] == 0 || patch.root[i + step] == 0) return;
    const double first = patch.given[i - step];
    if (patch.given[i] == value) {
      alone += first != value && patch.given[i + step] != value ? 1 : 0;
      return;
    }
    others += 1;
    beside += first == value ? 1 : 0;
    tied += first == patch.given[i] ? 1 : 0;
  }

  // Sparse counts lie among their zeros, and the cells of a drawing equal their neighbours.
  bool leaves_noisy_regions() const {
    return others > 4 * kPatchSide * kPatchSide && 4 * beside < others && 2 * tied < others;
  }
  // Noise carries single readings to an end at which they are clipped.
  bool is_code() const { return alone <= 0.05 * beside; }
};

}  // namespace

std::vector<double> remove_atoms(std::vector<SurveyPatch>& patches) {
  constexpr std::size_t kFewestKept = 8;
  std::vector<double> codes;
  for (const double value : candidates_among(patches)) {
    const AtomTally tally(patches, value);
    if (!tally.leaves_noisy_regions()) continue;
    std::vector<SurveyPatch> kept;
    for (SurveyPatch patch : patches) {
      for (Offset i = 0; i < patch.cells() && tally.is_code(); ++i) {
        if (patch.given[i] == value) patch.given[i] = patch.root[i] = 0;
      }
      if (!is_full_of(patch, value)) kept.push_back(patch);
    }
    if (kept.size() < kFewestKept) continue;
    patches = std::move(kept);
    if (tally.is_code()) codes.push_back(value);
  }
  return codes;
}

}  // namespace locbayes::grid
