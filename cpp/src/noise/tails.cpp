#include "noise/tails.hpp"

#include <algorithm>
#include <cmath>

#include "noise/law.hpp"
#include "noise/sample_moments.hpp"
#include "support/quantile.hpp"

namespace locbayes {

// Few readings leave the standard deviation itself in doubt.
double outlier_threshold(std::size_t readings) {
  return (std::sqrt(2 * std::log(readings)) + 0.8) * (1 + 6.0 / readings);
}

// Two statistics, on clipped residuals. The third moment is the keener on mild skew, and the gap
// from the median to the mean on strong skew and few points.
int long_side(Values z) {
  constexpr std::size_t kFewest = 16;
  constexpr double kLeastSkewness = 0.55;  // so mild a tail makes no spikes
  if (z.size() < kFewest) return 0;
  std::vector<double> clipped = thinned(z);
  for (double& value : clipped) value = std::clamp(value, -4.0, 4.0);
  const SampleMoments moments = sample_moments(clipped);
  if (std::abs(moments.skewness) < kLeastSkewness) return 0;

  const int side = moments.skewness > 0 ? 1 : -1;
  const double sd = std::sqrt(moments.variance);
  double influence = 0;
  for (const double value : clipped) {
    const double u = (value - moments.mean) / sd;
    influence += std::pow(u * (u * u - 3) - moments.skewness, 2);
  }
  const double by_moment =
      side * moments.skewness / std::sqrt(std::max(influence / moments.count, 6.0));
  const double by_median = side * (moments.mean - select_quantile(clipped, 0.5)) / (0.75 * sd);
  const double errors = std::max(by_moment, by_median) * std::sqrt(moments.count);
  return errors > 3.7 ? side : 0;
}

std::vector<double> thinned(Values values) {
  const std::size_t stride = stride_for(values.size());
  std::vector<double> some;
  some.reserve(values.size() / stride + 1);
  for (std::size_t i = 0; i < values.size(); i += stride) some.push_back(values[i]);
  return some;
}

}  // namespace locbayes
