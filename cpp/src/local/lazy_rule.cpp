#include "local/lazy_rule.hpp"

#include <algorithm>

namespace locbayes {

LazyRule::Choice LazyRule::choose(Span<const Neighbourhood> windows, Span<const Summary> fitted,
                                  int widest) {
  windows_ = windows;
  for (int level = widest; level < depth(); ++level) {
    const bool at_hand = level < static_cast<int>(fitted.size());
    knowledge_[level] = at_hand ? Knowledge::kFit : Knowledge::kNone;
    if (at_hand) record(level, Sketch::exact(fitted[level]), windows[level].count());
  }
  int level = last_widest_ = widest_possible(widest);
  if (level + 1 == depth() || rungs_.threshold().rho == kInfinity) {
    last_chosen_ = level;
    return {level, fit(level)};
  }
  rule_out(std::clamp(last_chosen_, level, depth() - 1), level);
  while (level + 1 < depth() && !(agrees_with_narrower(level) && bears_out(level))) ++level;
  // A window that just reaches over a jump can have a mode on either side of it.
  while (level > widest && knowledge_[level - 1] == Knowledge::kLocalSketch) {
    fit(level - 1);
    ruled_out_[level - 1] = false;
    if (!agrees_with_narrower(level - 1)) break;
    --level;
  }
  last_chosen_ = level;
  return {level, fit(level)};
}

// The rungs that no polynomial fits are the widest ones. If all are, the narrowest has to do.
int LazyRule::widest_possible(int widest) {
  const auto is_empty = [&](int level) {
    return rungs_.posterior(level).is_empty(windows_[level]);
  };
  int level = std::clamp(last_widest_, widest, depth() - 1);
  if (is_empty(level)) {
    do {
      level = std::min(level + 1, depth() - 1);
    } while (level + 1 < depth() && is_empty(level));
  } else {
    while (level > widest && !is_empty(level - 1)) --level;
  }
  return level;
}

// Works outward from the likely choice. Each rung narrows the range that is open to the wider ones,
// which are the dear ones. Soon nothing is open, and the rest need no look.
void LazyRule::rule_out(int likely, int widest) {
  std::fill_n(ruled_out_.begin(), depth(), false);
  if (!rungs_.posterior(likely).fits_are_dear()) fit(likely);
  look_at(likely);
  Range open;
  for (int level = likely; level >= widest; --level) {
    Posterior& posterior = rungs_.posterior(level);
    ruled_out_[level] = open.low > open.high;
    if (ruled_out_[level]) continue;
    if (!known(level) && posterior.lies_outside(windows_[level], open)) {
      ruled_out_[level] = true;
      const std::optional<Sketch> glimpse = posterior.glimpse();
      if (!glimpse || !rungs_.threshold().relative) continue;
      record(level, *glimpse, 0);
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

// Whether a rung that agreed on the strength of a sketch still does, once it has been fitted.
bool LazyRule::bears_out(int level) {
  const Seen sketched = seen_[level];
  return std::abs(fit(level).median - sketched.median) <= sketched.error ||
         agrees_with_narrower(level);
}

bool LazyRule::agree(int wide, int narrow) {
  if (!known(narrow) && rungs_.threshold().relative) {
    const auto surely_agrees = [&](double median) {
      return rungs_.posterior(narrow).surely_agrees(windows_[narrow], median,
                                                    rungs_.factor(narrow));
    };
    const Seen& seen = seen_[wide];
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

void LazyRule::record(int level, const Sketch& sketch, Index count) {
  const Threshold& threshold = rungs_.threshold();
  const auto reach = [&](double sd, double error) {
    return sd > threshold.largest_sd ? kInfinity
                                     : rungs_.factor(level) * threshold.unit(count, sd) + error;
  };
  summaries_[level] = sketch.summary;
  seen_[level] = {sketch.summary.median, sketch.error,
                  reach(sketch.least_sd * sketch.summary.sd, -sketch.error),
                  reach(sketch.most_sd * sketch.summary.sd, sketch.error)};
}

const Summary& LazyRule::fit(int level) {
  if (knowledge_[level] != Knowledge::kFit) {
    Posterior& posterior = rungs_.posterior(level);
    const Summary summary = posterior.fit(windows_[level]);
    record(level, Sketch::exact(summary), posterior.count(windows_[level]));
    knowledge_[level] = Knowledge::kFit;
  }
  return summaries_[level];
}

// A threshold that the caller gave may be tight beside a sketch's error, so it gets none.
void LazyRule::look_at(int level) {
  if (known(level)) return;
  if (rungs_.threshold().relative) {
    if (const std::optional<Sketch> sketch = rungs_.posterior(level).sketch(windows_[level])) {
      record(level, *sketch, 0);
      knowledge_[level] = sketch->local ? Knowledge::kLocalSketch : Knowledge::kSketch;
      return;
    }
  }
  fit(level);
}

}  // namespace locbayes
