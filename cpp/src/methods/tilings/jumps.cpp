#include "methods/tilings/jumps.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes::tilings {
namespace {

double rise(const Joint& joint) { return joint.after.mean - joint.before.mean; }

// The probability that a cut is made and is a jump.
double jump_probability(Values x, std::size_t cut, const Joint& joint) {
  // Across a gap nearly as wide as the tiles, a jump cannot be told from a slope.
  const double widest_gap = std::exp(std::max(joint.before.log_width, joint.after.log_width)) / 4;
  if (x[cut] - x[cut - 1] > widest_gap) return 0;
  // Tiles of high degree are also biased at their ends, so they must disagree more.
  const double threshold = 9 + 3 * (joint.before.terms + joint.after.terms - 2);
  const double z2 =
      rise(joint) * rise(joint) / (joint.before.variance + joint.after.variance + 1e-300);
  return joint.probability / (1 + simd::exp((threshold - z2) / 2));
}

Break describe(const Cuts& cuts, const std::vector<Joint>& joints, Values chance, std::size_t first,
               std::size_t last, std::size_t likeliest) {
  Break found{cuts[likeliest], 0, 0, {}};
  double drawn = 0;
  for (std::size_t k = first; k <= last; ++k) {
    found.probability += chance[k];
    found.size += chance[k] * rise(joints[k]);
    // Squaring undoes the temperature, and a little more, so that a jump looks like one.
    drawn += chance[k] * chance[k];
    found.places.push_back({cuts[k], found.probability, drawn});
  }
  for (Break::Place& place : found.places) {
    place.averaged /= found.probability;
    place.drawn /= drawn;
  }
  found.size /= found.probability;
  found.probability = std::min(found.probability, 1.0);
  return found;
}

}  // namespace

std::vector<Break> find_breaks(Values x, const Cuts& cuts, const std::vector<Joint>& joints) {
  constexpr double kLeastSeed = 0.03;
  std::vector<double> chance(joints.size());
  std::vector<std::size_t> seeds;
  for (std::size_t k = 1; k + 1 < joints.size(); ++k) {
    if (joints[k].probability < 1e-6) continue;
    chance[k] = jump_probability(x, cuts[k], joints[k]);
    if (chance[k] > kLeastSeed) seeds.push_back(k);
  }
  std::stable_sort(seeds.begin(), seeds.end(),
                   [&](std::size_t a, std::size_t b) { return chance[a] > chance[b]; });

  // Each seed gathers the neighbours that are rival places for its jump, until they hold one cut.
  std::vector<Break> breaks;
  for (const std::size_t seed : seeds) {
    if (chance[seed] == 0) continue;
    std::size_t first = seed;
    std::size_t last = seed;
    double held = joints[seed].probability;
    const auto rival = [&](std::size_t k) {
      const bool fits = chance[k] > 1e-3 * chance[seed] && held + joints[k].probability < 1.25 &&
                        rise(joints[k]) * rise(joints[seed]) > 0;
      return fits ? chance[k] : 0.0;
    };
    while (rival(first - 1) + rival(last + 1) > 0) {
      held += joints[rival(first - 1) > rival(last + 1) ? --first : ++last].probability;
    }
    Break found = describe(cuts, joints, chance, first, last, seed);
    if (found.probability > 0.5) breaks.push_back(std::move(found));
    std::fill(&chance[first], &chance[last + 1], 0.0);
  }
  std::sort(breaks.begin(), breaks.end(),
            [](const Break& a, const Break& b) { return a.cut < b.cut; });
  return breaks;
}

}  // namespace locbayes::tilings
