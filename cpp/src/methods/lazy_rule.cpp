#include "methods/lazy_rule.hpp"

#include <algorithm>

namespace locbayes {
namespace {

// How far a sketch's sd may be off.
constexpr double kSketchFactor = 2;

}  // namespace

LazyRule::Choice LazyRule::choose(Span<const Neighbourhood> windows, Span<const Summary> fitted) {
  windows_ = windows;
  for (int level = 0; level < depth(); ++level) {
    const bool at_hand = level < static_cast<int>(fitted.size());
    knowledge_[level] = at_hand ? Knowledge::kFit : Knowledge::kNone;
    errors_[level] = 0;
    if (at_hand) summaries_[level] = fitted[level];
  }
  int level = last_widest_ = widest_possible();
  if (last_chosen_ >= level && last_chosen_ < depth()) fit(last_chosen_);
  while (level + 1 < depth() && !agrees_with_narrower(level)) ++level;
  // A window that just reaches over a jump can have a mode on either side of it.
  while (level > 0 && knowledge_[level - 1] == Knowledge::kLocalSketch) {
    fit(level - 1);
    if (!agrees_with_narrower(level - 1)) break;
    --level;
  }
  last_chosen_ = level;
  return {level, fit(level)};
}

// The rungs that no polynomial fits are the widest ones. If all are, the narrowest has to do.
int LazyRule::widest_possible() {
  const auto is_empty = [&](int level) {
    return rungs_.posterior(level).is_empty(windows_[level]);
  };
  int level = std::min(last_widest_, depth() - 1);
  if (is_empty(level)) {
    do {
      level = std::min(level + 1, depth() - 1);
    } while (level + 1 < depth() && is_empty(level));
  } else {
    while (level > 0 && !is_empty(level - 1)) --level;
  }
  return level;
}

bool LazyRule::agrees_with_narrower(int wide) {
  const auto known = [&](int level) { return knowledge_[level] != Knowledge::kNone; };
  if (!known(wide)) {
    const double floor = rungs_.posterior(wide).floor(windows_[wide]);
    for (int narrow = wide + 1; narrow < depth() && floor > -kInfinity; ++narrow) {
      if (known(narrow) && compare(floor, kInfinity, narrow) == Verdict::kDisagree) return false;
    }
  }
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

bool LazyRule::agree(int wide, int narrow) {
  if (knowledge_[narrow] == Knowledge::kNone && rungs_.threshold().relative) {
    const double highest = summaries_[wide].median + errors_[wide];
    if (rungs_.posterior(narrow).surely_agrees(windows_[narrow], highest, rungs_.factor(narrow))) {
      return true;
    }
  }
  look_at(narrow);
  if (compare(wide, narrow) == Verdict::kUnsure) fit(narrow);
  if (compare(wide, narrow) == Verdict::kUnsure) fit(wide);
  return compare(wide, narrow) == Verdict::kAgree;
}

LazyRule::Verdict LazyRule::compare(int wide, int narrow) const {
  const double median = summaries_[wide].median;
  return compare(median - errors_[wide], median + errors_[wide], narrow);
}

LazyRule::Verdict LazyRule::compare(double low, double high, int narrow) const {
  const Summary& summary = summaries_[narrow];
  const double reach =
      rungs_.factor(narrow) * rungs_.threshold().unit(windows_[narrow].count(), summary.sd);
  const bool exact = knowledge_[narrow] == Knowledge::kFit;
  const double inner = exact ? reach : reach / kSketchFactor - errors_[narrow];
  const double outer = exact ? reach : reach * kSketchFactor + errors_[narrow];
  const double largest_sd = rungs_.threshold().largest_sd;
  if (exact && summary.sd > largest_sd) return Verdict::kAgree;
  if (low - summary.median > outer || summary.median - high > outer) {
    return exact || kSketchFactor * summary.sd <= largest_sd ? Verdict::kDisagree
                                                             : Verdict::kUnsure;
  }
  const bool inside = high - summary.median <= inner && summary.median - low <= inner;
  return inside ? Verdict::kAgree : Verdict::kUnsure;
}

const Summary& LazyRule::fit(int level) {
  if (knowledge_[level] != Knowledge::kFit) {
    summaries_[level] = rungs_.posterior(level).fit(windows_[level]);
    errors_[level] = 0;
    knowledge_[level] = Knowledge::kFit;
  }
  return summaries_[level];
}

// A threshold that the caller gave may be tight beside a sketch's error, so it gets none.
void LazyRule::look_at(int level) {
  if (knowledge_[level] != Knowledge::kNone) return;
  if (rungs_.threshold().relative) {
    if (const std::optional<Sketch> sketch = rungs_.posterior(level).sketch(windows_[level])) {
      summaries_[level] = sketch->summary;
      errors_[level] = sketch->error;
      knowledge_[level] = sketch->local ? Knowledge::kLocalSketch : Knowledge::kSketch;
      return;
    }
  }
  fit(level);
}

}  // namespace locbayes
