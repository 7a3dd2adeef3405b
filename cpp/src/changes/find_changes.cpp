#include "changes/find_changes.hpp"

#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "changes/best_partition.hpp"
#include "changes/judge_cut.hpp"
#include "changes/standard_series.hpp"
#include "changes/tuning.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace changes {
namespace {

double frequency_gain(std::size_t cuts) {
  return tuning::kFrequencyGain * std::log(static_cast<double>(cuts));
}

/// Backward elimination. A false cut shortens its neighbours' segments, and so hides their
/// evidence.
std::map<Index, JudgedCut> surviving_cuts(const StandardSeries& series,
                                          const std::vector<Index>& edges) {
  std::map<Index, JudgedCut> cuts;
  for (std::size_t k = 1; k + 1 < edges.size(); ++k)
    cuts[edges[k]] = {edges[k], Change::kLevel, -kInfinity};
  std::set<std::pair<double, Index>> by_odds;
  const auto judge = [&](auto cut) {
    checkpoint();
    const Index first = cut == cuts.begin() ? 0 : std::prev(cut)->first;
    const Index last = std::next(cut) == cuts.end() ? series.size() : std::next(cut)->first;
    const JudgedCut anew = judge_cut(series, first, cut->first, last);
    // A faint change that was removed now spoils a segment. That must not fell a row of clear ones.
    const double before = cut->second.log_odds;
    if (before > anew.log_odds && before + frequency_gain(cuts.size()) > tuning::kSureLogOdds)
      return;
    by_odds.erase({before, cut->first});
    cut->second = anew;
    by_odds.emplace(cut->second.log_odds, cut->first);
  };
  for (auto cut = cuts.begin(); cut != cuts.end(); ++cut) judge(cut);
  while (!by_odds.empty() &&
         by_odds.begin()->first + frequency_gain(cuts.size()) < -tuning::kMergeLogOdds) {
    const auto next = cuts.erase(cuts.find(by_odds.begin()->second));
    by_odds.erase(by_odds.begin());
    if (next != cuts.begin()) judge(std::prev(next));
    if (next != cuts.end()) judge(next);
  }
  for (auto& [edge, cut] : cuts) cut.log_odds += frequency_gain(cuts.size());
  return cuts;
}

}  // namespace
}  // namespace changes

std::vector<Change> find_changes(const Sample& sample) {
  const changes::StandardSeries series = changes::standardise(sample);
  if (series.size() == 0) return {};
  std::vector<Change> found;
  for (const auto& [edge, cut] : changes::surviving_cuts(series, changes::best_partition(series))) {
    const double location = sample.x[cut.row - 1] / 2 + sample.x[cut.row] / 2;
    // Among tied x, a kink can move onto its neighbour.
    if (cut.log_odds > 0 && (found.empty() || location > found.back().location))
      found.push_back({location, cut.kind, 1 / (1 + std::exp(-cut.log_odds))});
  }
  return found;
}

}  // namespace locbayes
