#include "fit/auto/responses.hpp"

#include <algorithm>
#include <cmath>

#include "fit/auto/tuning.hpp"
#include "noise/family.hpp"
#include "noise/spikes.hpp"

namespace locbayes::automatic {
// A reading far out in a long tail keeps its pull, so that f stays the mean. But it comes nearer
// and gains weight, until it offers a window no more than its normal score would.
MeanResponses mean_responses(const Residuals& rows, Values linked, const NoiseParameters& noise) {
  const std::size_t count = rows.size();
  const ScaledLink link = link_of(noise.by_level);
  MeanResponses made{link, {{rows.series.y.begin(), rows.series.y.end()}, Buffer<double>(count)}};
  auto& [response, precision] = made.rows;
  for (std::size_t i = 0; i < count; ++i) precision[i] = link.unit * link.unit / rows.variance[i];
  Buffer<double> pilot = link.is_identity() ? rows.f : rows.level;
  if (!link.is_identity()) {
    link.apply(pilot);
    Buffer<double> y(count);
    const Buffer<double> weight = precision;
    const Buffer<double> zeros(count, 0);
    for (std::size_t i = 0; i < count; ++i) y[i] = (response[i] - link.origin) / link.unit;
    secant_responses({1}, 0, {{y, weight}, link.link, {pilot, zeros, zeros}, response, precision});
  }
  for (std::size_t i = 0; i < count && noise.has_long_tail(); ++i) {
    const TailShape& tail = noise.tail_of(linked[i]);
    const double far = std::abs(linked[i]);
    const double step = response[i] - pilot[i];
    const double offer = precision[i] * step * step;
    if (offer < tuning::kLeastScore * tuning::kLeastScore || tail.length == 0 || far < tail.scale ||
        far > tail.end)
      continue;
    const double score = std::max(tail.normal_score(far), tuning::kLeastScore);
    const double nearer = std::max(offer / (score * score), 1.0);
    response[i] = pilot[i] + step / nearer;
    precision[i] *= nearer;
  }
  const auto information = [&](std::size_t i) {
    return std::pow(link.slope(pilot[i]), 2) / rows.variance[i] + 0x1p-1000;
  };
  // On a surface the pilot at an outlier may be a wild extrapolation.
  const double aside = rows.sample.dimensions == 1 ? kWeightAside : 1e-6;
  for (const std::size_t i : rows.outliers) {
    response[i] = pilot[i];
    precision[i] = aside * information(i);
  }
  double sum = 0;
  double terms = 0;
  for (std::size_t i = 0; i < count; i += stride_for(count), terms += 1) {
    sum += std::min(precision[i] / information(i), 20.0);
  }
  made.overweight = std::clamp(sum / terms, 1.0, tuning::kMostOverweight);
  return made;
}

}  // namespace locbayes::automatic
