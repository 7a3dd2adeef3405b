#pragma once

#include <array>
#include <limits>
#include <vector>

#include "local/rungs.hpp"

namespace locbayes {

/// Lepski's rule at one point after another, fitting only the rungs that no shortcut speaks for.
class LazyRule {
 public:
  struct Choice {
    int level;
    Summary summary;
  };

  explicit LazyRule(Rungs& rungs) : rungs_(rungs) {}

  /// `windows` are the point's rungs, and `fitted` the summaries of the widest, if any are at hand.
  /// The levels before `widest` are known to be rejected.
  Choice choose(Span<const Neighbourhood> windows, Span<const Summary> fitted, int widest = 0);

 private:
  enum class Knowledge { kNone, kLocalSketch, kSketch, kFit };
  enum class Verdict { kAgree, kDisagree, kUnsure };
  // A rung's median, and how far that may be off. A value within `inner` of it surely agrees with
  // the rung, and one beyond `outer` surely does not.
  struct Seen {
    double median, error, inner, outer;
  };

  int depth() const { return static_cast<int>(windows_.size()); }
  bool known(int level) const { return knowledge_[level] != Knowledge::kNone; }
  const Summary& fit(int level);
  void look_at(int level);
  void record(int level, const Sketch& sketch, Index count);
  Verdict compare(int wide, int narrow) const;
  bool agree(int wide, int narrow);

  int widest_possible(int widest);
  void rule_out(int likely, int widest);
  bool agrees_with_narrower(int wide);
  bool bears_out(int level);

  Rungs& rungs_;
  Span<const Neighbourhood> windows_;
  std::array<Knowledge, Rungs::kMost> knowledge_{};
  std::array<Summary, Rungs::kMost> summaries_{};
  std::array<Seen, Rungs::kMost> seen_{};
  std::array<bool, Rungs::kMost> ruled_out_{};

  // What the last point found, which tells where to look first and never decides anything.
  int last_widest_ = std::numeric_limits<int>::max();
  int last_chosen_ = std::numeric_limits<int>::max();
  int last_witness_ = -1;
};

}  // namespace locbayes
