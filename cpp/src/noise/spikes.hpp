// Readings that stand out from their neighbours, and are not the top of a peak.
#pragma once

#include <vector>

#include "data/series.hpp"

namespace locbayes {

/// The factor on the weight of a row that is set aside, and given the level of its neighbours. Much
/// less would leave f without bounds there, should the row get a tile of its own.
constexpr double kWeightAside = 0.02;

struct Spike {
  std::size_t place;  // in the series
  double level;       // of its neighbours
  double height;      // above that, in standard deviations
};

struct SpikeSearch {
  double sd;     // of the noise, at weight 1
  double least;  // height or depth
  int side = 0;  // 1 or -1 to look only upward or downward
};

/// The spikes, by rising place. A peak differs from a spike in having shoulders. Adjacent readings
/// count only where single spikes are common enough to meet by chance.
std::vector<Spike> find_spikes(const Series& series, const SpikeSearch& search, int threads);

/// The most spikes that may meet by chance, each within `reach` rows of the next.
std::size_t longest_chance_run(double singles, std::size_t rows, std::size_t reach);

}  // namespace locbayes
