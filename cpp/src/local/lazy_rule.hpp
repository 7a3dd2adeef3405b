#pragma once

#include <array>
#include <limits>
#include <vector>

#include "local/bandwidths.hpp"

namespace locbayes {

/// Lepski's rule at one point after another, fitting only the levels that no shortcut speaks for.
class LazyRule {
 public:
  struct ChosenLevel {
    int level;
    WindowEstimate summary;
  };

  explicit LazyRule(Bandwidths& bandwidths) : bandwidths_(bandwidths) {}

  /// `windows` are the point's, by level, and `fitted` the estimates of the widest, if at hand.

  ChosenLevel choose(Span<const Neighbourhood> windows, Span<const WindowEstimate> fitted);

 private:
  enum class Knowledge { kNone, kRoughLocal, kRough, kFit };
  enum class Verdict { kAgree, kDisagree, kUnsure };
  // A level's median, and how far that may be off. A value within `inner` of it surely agrees with
  // the level, and one beyond `outer` surely does not.
  struct AgreementRange {
    double median, error, inner, outer;
  };

  int depth() const { return static_cast<int>(windows_.size()); }
  bool known(int level) const { return knowledge_[level] != Knowledge::kNone; }
  const WindowEstimate& fit(int level);
  void look_at(int level);
  void record(int level, const RoughEstimate& rough, Index count);
  Verdict compare(int wide, int narrow) const;
  bool agree(int wide, int narrow);

  int widest_possible();
  void rule_out(int likely, int widest);
  bool agrees_with_narrower(int wide);
  bool bears_out(int level);

  Bandwidths& bandwidths_;
  Span<const Neighbourhood> windows_;
  std::array<Knowledge, Bandwidths::kMost> knowledge_{};
  std::array<WindowEstimate, Bandwidths::kMost> summaries_{};
  std::array<AgreementRange, Bandwidths::kMost> seen_{};
  std::array<bool, Bandwidths::kMost> ruled_out_{};

  // What the last point found, which tells where to look first and never decides anything.
  int last_widest_ = std::numeric_limits<int>::max();
  int last_chosen_ = std::numeric_limits<int>::max();
  int last_witness_ = -1;
};

}  // namespace locbayes
