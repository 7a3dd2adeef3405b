// How large the noise is, and whether that follows the level of f or the place.
#pragma once

#include <array>
#include <vector>

#include "methods/grid/patches.hpp"
#include "noise/law.hpp"

namespace locbayes::grid {

using Patches = std::vector<const Patch*>;

/// Nine in ten patches of pure noise have a colour below this.
constexpr double kWhite = 1.6;

/// `share` is below 1.
double quantile(std::vector<double> values, double share);

/// The patches that vary, and whose `colour` is below `most`, or the whitest sixth if that is more.
Patches whitest(const std::vector<Patch>& patches, double most);

/// The third of those that lie in the whitest surroundings.
Patches quietest(const std::vector<Patch>& patches, double most);

/// For steady noise. A patch that only its corner takes across an edge is white, but too large.
Patches without_corners(Patches patches);

/// From 0 to 1, how well the patches show the noise. Texture passes for noise among gaps and uneven
/// weights, and where few patches are free of it.
double clarity(const std::vector<Patch>& patches);

/// Whether all that varies is edges between flat parts.
bool is_noiseless(const std::vector<Patch>& patches);

/// The variance of the noise, in the patches' units.
struct NoiseSize {
  /// Of the level.
  Variance curve{1};
  double least = 0;
  /// If it also varies with the place: the least and the most by which it is multiplied.
  std::array<double, 2> local{1, 1};
  /// The largest sd over the smallest.
  double ratio = 1;

  double at(double level) const { return std::max(curve(level), least); }
  bool is_steady() const { return ratio == 1; }
};

/// The noise's variance, where it is `shape` times a constant.
double noise_variance(const std::vector<Patch>& patches, const NoiseSize& shape = {});

/// `zero` is the level at which the caller's readings are 0, and `event` the size of a count, or 0
/// if they are no counts. `by_place` allows a size that varies with the place.
NoiseSize find_noise_size(const std::vector<Patch>& patches, double zero, double event,
                          bool by_place);

}  // namespace locbayes::grid
