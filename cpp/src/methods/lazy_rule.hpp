#pragma once

#include <array>
#include <limits>
#include <vector>

#include "methods/rungs.hpp"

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
  Choice choose(Span<const Neighbourhood> windows, Span<const Summary> fitted);

 private:
  enum class Knowledge { kNone, kLocalSketch, kSketch, kFit };
  enum class Verdict { kAgree, kDisagree, kUnsure };

  int depth() const { return static_cast<int>(windows_.size()); }
  const Summary& fit(int level);
  void look_at(int level);
  /// Whether a value in [low, high] is within the threshold of the estimate on rung `narrow`.
  Verdict compare(double low, double high, int narrow) const;
  Verdict compare(int wide, int narrow) const;
  bool agree(int wide, int narrow);

  int widest_possible();
  bool agrees_with_narrower(int wide);

  Rungs& rungs_;
  Span<const Neighbourhood> windows_;
  std::array<Knowledge, Rungs::kMost> knowledge_{};
  std::array<Summary, Rungs::kMost> summaries_{};
  // How far each median may be off.
  std::array<double, Rungs::kMost> errors_{};

  // What the last point found, which tells where to look first and never decides anything.
  int last_widest_ = std::numeric_limits<int>::max();
  int last_chosen_ = -1;
  int last_witness_ = -1;
};

}  // namespace locbayes
