// Readings that rest on a floor and leave it at random: rare counts, yes-or-no data, rainfall.
// Their variance follows their mean, so they are fitted as counts are.
#pragma once

#include <optional>
#include <vector>

#include "data/series.hpp"
#include "fit/noise_estimate.hpp"

namespace locbayes::recognise {

struct Events {
  double floor;
  /// The signed size of a typical event. Readings are about floor + size · Poisson.
  double size;
  /// Whether there are only two values.
  bool binary;
};

/// For readings that flicker. Those at the places `outliers` are passed over.
std::optional<Events> find_events(const Series& series, const std::vector<std::size_t>& outliers);

struct EventFit {
  std::unique_ptr<FittedFunction> curve;
  /// The standard deviation of the noise at each row, at weight 1.
  std::vector<double> sd;
};

/// `sample` is used up.
EventFit fit_events(const Events& events, Sample& sample, const Tilings& method, int threads);

}  // namespace locbayes::recognise
