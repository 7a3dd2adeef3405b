#pragma once

#include "fit/auto/variance_function.hpp"
#include "noise/link.hpp"

namespace locbayes::automatic {

/// f = origin + unit · h(g), where h undoes the link. So a floor need not be 0, and may be a
/// ceiling.
struct ScaledLink {
  Link link;
  double origin = 0;
  double unit = 1;

  bool is_identity() const { return link == Link::kIdentity; }
  /// f becomes g.
  void apply(Span<double> values) const;
  /// df / dg
  double slope(double g) const {
    if (link == Link::kOddsRoot) return unit * OddsRootLink::slope(g, 0);
    return is_identity() ? 1 : unit * RootLink::slope(g, 0);
  }
  /// The mean and standard deviation of g become those of f.
  void undo(Span<double> values, Span<double> sd) const;
};

/// A root at each bound where the variance vanishes. A logarithm would steady overdispersed counts
/// better, but runs away where x is sparse.
ScaledLink link_of(const VarianceFunction& variance);

}  // namespace locbayes::automatic
