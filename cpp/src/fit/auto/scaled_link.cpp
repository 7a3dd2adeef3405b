#include "fit/auto/scaled_link.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes::automatic {

void ScaledLink::apply(Span<double> values) const {
  if (is_identity()) return;
  for (double& value : values) value = std::max((value - origin) / unit, 0.0);
  apply_link(link, values);
}

void ScaledLink::undo(Span<double> values, Span<double> sd) const {
  if (is_identity()) return;
  undo_link(link, values, sd);
  for (double& value : values) value = origin + unit * value;
  for (double& value : sd) value *= std::abs(unit);
}

ScaledLink link_of(const VarianceFunction& variance) {
  if (!variance.vanishes()) return {};
  return {variance.curvature < 0 ? Link::kOddsRoot : Link::kRoot, variance.quietest,
          1 / variance.rate};
}

}  // namespace locbayes::automatic
