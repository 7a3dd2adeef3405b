#include "fit/auto/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "noise/tails.hpp"
#include "support/scan.hpp"

namespace locbayes::recognise {

std::vector<std::size_t> find_outliers(const Residuals& residuals, const std::vector<Spike>& spikes,
                                       double caution) {
  const Values z = residuals.z;
  const double threshold = caution * outlier_threshold(z.size());
  // One that is already set aside gets some grace, so that the rounds settle.
  const auto beyond = [&](std::size_t place, double limit) {
    return std::abs(z[place]) > (limit - 0.5 * residuals.aside[place]) *
                                    std::sqrt(1 + std::min(residuals.leverage[place], 2.0F));
  };
  const auto clear = std::count_if(spikes.begin(), spikes.end(), [&](const Spike& spike) {
    return beyond(spike.place, threshold);
  });
  // Where outliers are common, less evidence makes one.
  const double enough =
      clear >= 3 ? std::min(threshold, std::max(threshold - 1, 4 * caution)) : threshold;

  std::vector<std::size_t> places;
  for (const Spike& spike : spikes) {
    if (beyond(spike.place, enough)) places.push_back(spike.place);
  }
  const double ordinary = 3 * caution;
  for (std::size_t i = 1; (i = next_beyond(z, i, threshold)) + 1 < z.size(); ++i) {
    if (beyond(i, threshold + 0.5) && std::abs(z[i - 1]) < ordinary &&
        std::abs(z[i + 1]) < ordinary && residuals.leverage[i] < 0.2) {
      places.push_back(i);
    }
  }
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

}  // namespace locbayes::recognise
