// The interval of a prior's mean, from the mixture of normal laws that is its posterior.
#include <cmath>

#include "locbayes/shrink.hpp"
#include "support/normal.hpp"
#include "support/require.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes {

std::pair<double, double> Prior::mean_interval(double level) const {
  require_level(level);
  require(!pooled.empty(),
          "this prior was stored by a release that kept no error of its mean: fit it again");
  const double tail = (1 - level) / 2, score = normal::quantile(tail);
  // The lower end of side · mean lies between those of the parts.
  const auto end = [&](double side) {
    Range range{kInfinity, -kInfinity};
    for (const PriorComponent& part : pooled) {
      const double own = side * part.mean + score * part.sd;
      range = {std::min(range.low, own), std::max(range.high, own)};
    }
    const auto excess = [&](double place) {
      double mass = 0, density = 0;
      for (const PriorComponent& part : pooled) {
        const double z = (place - side * part.mean) / part.sd;
        mass += part.weight * normal::cdf(z);
        density += part.weight * std::exp(-z * z / 2 - kLogRootTwoPi) / part.sd;
      }
      return std::pair(mass / tail - 1, density / tail);
    };
    return target.value_or(0) + unit * side * find_root(excess, range.high, range, 1e-8);
  };
  return {end(1), end(-1)};
}

}  // namespace locbayes
