#include "local/lazy_rule.hpp"

#include <algorithm>

namespace locbayes {

LazyRule::ChosenLevel LazyRule::choose(Span<const Neighbourhood> windows,
                                       Span<const WindowEstimate> fitted) {
  windows_ = windows;
  for (int level = 0; level < depth(); ++level) {
    const bool at_hand = level < static_cast<int>(fitted.size());
    knowledge_[level] = at_hand ? Knowledge::kFit : Knowledge::kNone;
    if (at_hand) record(level, RoughEstimate::exact(fitted[level]), windows[level].count());
  }
  int level = last_widest_ = widest_possible();
  if (level + 1 == depth() || bandwidths_.threshold().rho == kInfinity) {
    last_chosen_ = level;
    return {level, fit(level)};
  }
  rule_out(std::clamp(last_chosen_, level, depth() - 1), level);
  while (level + 1 < depth() && !(agrees_with_narrower(level) && bears_out(level))) ++level;
  // A window that just reaches over a jump can have a mode on either side of it.
  while (level > 0 && knowledge_[level - 1] == Knowledge::kRoughLocal) {
    fit(level - 1);
    ruled_out_[level - 1] = false;
    if (!agrees_with_narrower(level - 1)) break;
    --level;
  }
  last_chosen_ = level;
  return {level, fit(level)};
}

// The levels that no polynomial fits are the widest ones. If all are, the narrowest has to do.
int LazyRule::widest_possible() {
  const auto is_empty = [&](int level) {
    return bandwidths_.posterior(level).is_empty(windows_[level]);
  };
  int level = std::clamp(last_widest_, 0, depth() - 1);
  if (is_empty(level)) {
    do {
      level = std::min(level + 1, depth() - 1);
    } while (level + 1 < depth() && is_empty(level));
  } else {
    while (level > 0 && !is_empty(level - 1)) --level;
  }
  return level;
}

// Works outward from the likely choice. Each level narrows the range that is open to the wider
// ones, which are the dear ones. Soon nothing is open, and the rest need no look.
void LazyRule::rule_out(int likely, int widest) {
  std::fill_n(ruled_out_.begin(), depth(), false);
  if (!bandwidths_.posterior(likely).fits_are_dear()) fit(likely);
  look_at(likely);
  Range open;
  for (int level = likely; level >= widest; --level) {
    Posterior& posterior = bandwidths_.posterior(level);
    ruled_out_[level] = open.low > open.high;
    if (ruled_out_[level]) continue;
    if (!known(level) && posterior.lies_outside(windows_[level], open)) {
      ruled_out_[level] = true;
      const std::optional<RoughEstimate> last_rough_estimate = posterior.last_rough_estimate();
      if (!last_rough_estimate || !bandwidths_.threshold().relative) continue;
      record(level, *last_rough_estimate, 0);
    } else {
      look_at(level);
    }
    open.low = std::max(open.low, seen_[level].median - seen_[level].outer);
    open.high = std::min(open.high, seen_[level].median + seen_[level].outer);
  }
}

bool LazyRule::agrees_with_narrower(int wide) {
  if (ruled_out_[wide]) return false;
  look_at(wide);
  if (wide != last_chosen_ && last_witness_ > wide && last_witness_ < depth())
    look_at(last_witness_);
  for (int narrow = wide + 1; narrow < depth(); ++narrow) {
    if (known(narrow) && compare(wide, narrow) == Verdict::kDisagree) return false;
  }
  for (int narrow = wide + 1; narrow < depth(); ++narrow) {
    if (agree(wide, narrow)) continue;
    last_witness_ = narrow;
    return false;
  }
  return true;
}

// Whether a level that agreed on the strength of a rough fit still does, once it has been fitted.
bool LazyRule::bears_out(int level) {
  const AgreementRange rough = seen_[level];
  return std::abs(fit(level).median - rough.median) <= rough.error || agrees_with_narrower(level);
}

bool LazyRule::agree(int wide, int narrow) {
  if (!known(narrow) && bandwidths_.threshold().relative) {
    const auto surely_agrees = [&](double median) {
      return bandwidths_.posterior(narrow).surely_agrees(windows_[narrow], median,
                                                         bandwidths_.factor(narrow));
    };
    const AgreementRange& seen = seen_[wide];
    if (surely_agrees(seen.median + seen.error) &&
        (seen.error == 0 || surely_agrees(seen.median - seen.error))) {
      return true;
    }
  }
  look_at(narrow);
  if (compare(wide, narrow) == Verdict::kUnsure) fit(narrow);
  if (compare(wide, narrow) == Verdict::kUnsure) fit(wide);
  return compare(wide, narrow) == Verdict::kAgree;
}

LazyRule::Verdict LazyRule::compare(int wide, int narrow) const {
  const double apart = std::abs(seen_[wide].median - seen_[narrow].median);
  if (apart - seen_[wide].error > seen_[narrow].outer) return Verdict::kDisagree;
  return apart + seen_[wide].error <= seen_[narrow].inner ? Verdict::kAgree : Verdict::kUnsure;
}

void LazyRule::record(int level, const RoughEstimate& rough, Index count) {
  const Threshold& threshold = bandwidths_.threshold();
  const auto reach = [&](double sd, double error) {
    return sd > threshold.largest_sd
               ? kInfinity
               : bandwidths_.factor(level) * threshold.unit(count, sd) + error;
  };
  summaries_[level] = rough.summary;
  seen_[level] = {rough.summary.median, rough.error,
                  reach(rough.least_sd * rough.summary.sd, -rough.error),
                  reach(rough.most_sd * rough.summary.sd, rough.error)};
}

const WindowEstimate& LazyRule::fit(int level) {
  if (knowledge_[level] != Knowledge::kFit) {
    Posterior& posterior = bandwidths_.posterior(level);
    const WindowEstimate summary = posterior.fit(windows_[level]);
    record(level, RoughEstimate::exact(summary), posterior.count(windows_[level]));
    knowledge_[level] = Knowledge::kFit;
  }
  return summaries_[level];
}

// A threshold that the caller gave may be tight beside a rough fit's error, so it gets none.
void LazyRule::look_at(int level) {
  if (known(level)) return;
  if (bandwidths_.threshold().relative) {
    if (const std::optional<RoughEstimate> rough =
            bandwidths_.posterior(level).rough_fit(windows_[level])) {
      record(level, *rough, 0);
      knowledge_[level] = rough->local ? Knowledge::kRoughLocal : Knowledge::kRough;
      return;
    }
  }
  fit(level);
}

}  // namespace locbayes
