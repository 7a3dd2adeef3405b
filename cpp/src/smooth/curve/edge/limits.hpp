// Noise with a sharp edge, as the limits that it puts on f.
#pragma once

#include <cstddef>
#include <vector>

#include "locbayes/span.hpp"
#include "support/buffer.hpp"

namespace locbayes::curve {

/// One limit on f at each point: sign · (f - y) + half_width · scale ≥ 0.
struct LimitSide {
  double sign;
  Values y;
  Values half_width;  // or empty, if all points have the common one
  double common_half_width;

  double half_width_at(std::size_t i) const {
    return half_width.empty() ? common_half_width : half_width[i];
  }
};

/// A likelihood that is exp(-slope Σ rate f / scale) within the limits, and 0 beyond them.
class EdgeLimits {
 public:
  /// From rows, which must outlive the limits. `ties` are as in `DistinctX`, and `side` as in
  /// `Law`.
  EdgeLimits(Values y, Values weight, bool weighted, const std::vector<std::size_t>& ties, int side,
             double scale);
  EdgeLimits(EdgeLimits&&) = default;

  std::vector<LimitSide> sides;
  Values rate;  // how thickly the readings at each point lie near a limit: Σ √w over them
  double slope;
  double scale;
  bool scale_is_fitted = false;
  double stated_scale = 0;  // by the caller, or 0

 private:
  void add_side(LimitSide side, const std::vector<std::size_t>& ties);

  std::vector<Buffer<double>> owned_;  // behind the views, where the rows will not do
};

}  // namespace locbayes::curve
