// Whether a cut between two segments is an abrupt change, and of which kind.
#pragma once

#include "changes/standard_series.hpp"
#include "locbayes/regress.hpp"

namespace locbayes::changes {

struct JudgedCut {
  /// The first row after the change.
  Index row;
  Change::Kind kind;
  /// Of a change against none, if this were the only cut.
  double log_odds;
};

/// For the segments [first, cut) and [cut, last).
JudgedCut judge_cut(const StandardSeries& series, Index first, Index cut, Index last);

}  // namespace locbayes::changes
