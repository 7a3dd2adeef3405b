#include "smooth/curve/tiles/jumps.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {
namespace {

Break describe(const Cuts& cuts, const Buffer<CutContrast>& contrasts, Values chance,
               std::size_t first, std::size_t last, std::size_t likeliest) {
  Break found{cuts[likeliest], 0, 0, {}};
  double drawn = 0;
  for (std::size_t k = first; k <= last; ++k) {
    found.probability += chance[k];
    found.size += chance[k] * contrasts[k].rise;
    drawn += std::pow(chance[k], tuning::kJumpSharpening);
    found.places.push_back({cuts[k], found.probability, drawn});
  }
  for (Break::JumpPlace& place : found.places) {
    place.averaged /= found.probability;
    place.drawn /= drawn;
  }
  found.size /= found.probability;
  found.probability = std::min(found.probability, 1.0);
  return found;
}

}  // namespace

std::vector<Break> find_breaks(const Cuts& cuts, const Buffer<CutContrast>& contrasts) {
  constexpr double kLeastSeed = 0.03;
  std::vector<double> chance(contrasts.size());
  std::vector<std::size_t> seeds;
  for (std::size_t k = 1; k + 1 < contrasts.size(); ++k) {
    chance[k] = contrasts[k].jump;
    if (chance[k] > kLeastSeed) seeds.push_back(k);
  }
  std::stable_sort(seeds.begin(), seeds.end(),
                   [&](std::size_t a, std::size_t b) { return chance[a] > chance[b]; });

  // Each seed gathers the neighbours that are other places for its jump, until they hold one cut.
  std::vector<Break> breaks;
  std::vector<char> taken(contrasts.size());
  for (const std::size_t seed : seeds) {
    if (chance[seed] == 0) continue;
    std::size_t first = seed;
    std::size_t last = seed;
    double held = contrasts[seed].probability;
    const auto neighbour = [&](std::size_t k) {
      const bool fits = chance[k] > 1e-3 * chance[seed] &&
                        held + contrasts[k].probability < tuning::kMostCutsPerJump &&
                        contrasts[k].rise * contrasts[seed].rise > 0;
      return fits ? chance[k] : 0.0;
    };
    while (neighbour(first - 1) + neighbour(last + 1) > 0) {
      held += contrasts[neighbour(first - 1) > neighbour(last + 1) ? --first : ++last].probability;
    }
    Break found = describe(cuts, contrasts, chance, first, last, seed);
    if (found.probability > 0.5) {
      breaks.push_back(std::move(found));
      std::fill(&taken[first], &taken[last + 1], 1);
    }
    std::fill(&chance[first], &chance[last + 1], 0.0);
  }
  // A kink at a point may be cut on either side of it.
  for (std::size_t k = 1; k + 1 < contrasts.size(); ++k) {
    if (taken[k] == 0 && contrasts[k].apart > tuning::kLeastKinkProbability)
      breaks.push_back({cuts[k], 0, 0, {}});
  }
  std::sort(breaks.begin(), breaks.end(),
            [](const Break& a, const Break& b) { return a.cut < b.cut; });
  return breaks;
}

}  // namespace locbayes::curve
