#include "methods/grid/noise_variance.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// Six in ten patches of pure noise have a colour below this.
constexpr double kVeryWhite = 1.1;

// In a white patch both bands are noise. Their mean does not depend on their ratio, so choosing
// patches by the ratio does not bias it.
double energy(const Patch& patch) { return patch.colour() < kVeryWhite ? patch.both : patch.high; }

// The variance at the highest frequency, in units of `unit(patch)`. Detail can only raise it. It
// errs on the high side, and with too few whole patches it is infinite.
template <class Unit>
double finest_variance(const Patches& patches, const Unit& unit) {
  constexpr double kMedianSquare = 0.455;  // of a standard normal
  std::vector<double> squares;
  for (const Patch* patch : patches) {
    if (patch->count == patch->cells() && patch->fill > 0.9)
      squares.push_back(patch->finest / unit(*patch));
  }
  if (squares.size() < 32) return kInfinity;
  const double by_chance = std::exp(2 * 2.33 / std::sqrt(squares.size()));
  return by_chance * select_median(squares) / kMedianSquare;
}

// 1 if the high frequencies are as flat as noise, and less if they still fall
double flatness(const Patches& patches) {
  return std::min(finest_variance(patches, std::mem_fn(&Patch::high)), 1.0);
}

// Fine texture is white too. But the noise is no larger than the high frequencies of the patches
// that have the least in their middle ones. If even their spectrum falls, it lies lower still.
double calmest_variance(Patches varied, const NoiseSize& shape) {
  const double power = 2.5 * (1 - flatness(varied));
  const auto middle = [&](const Patch* patch) { return patch->middle / shape.at(patch->level); };
  std::stable_sort(varied.begin(), varied.end(),
                   [&](const Patch* a, const Patch* b) { return middle(a) < middle(b); });
  varied.resize(std::min(varied.size(), 8 + varied.size() / 40));
  double highs = 0;
  double middles = 0;
  for (const Patch* patch : varied) {
    highs += patch->high / shape.at(patch->level);
    middles += middle(patch);
  }
  return highs / varied.size() / std::pow(std::clamp(middles / highs, 1.0, 4.0), power);
}

}  // namespace

bool is_all_texture(const std::vector<Patch>& patches) {
  return !is_mostly_white(patches) || flatness(whitest(patches, kWhite)) < 0.7;
}

// With no noise at all, edges are whiter than smooth parts. The median keeps them from counting.
double noise_variance(const std::vector<Patch>& patches, const NoiseSize& shape) {
  const Patches varied = whitest(patches, kInfinity);
  std::vector<double> all;
  for (const Patch* patch : varied) all.push_back(patch->high / shape.at(patch->level));
  const double usual = select_median(all);
  double sum = 0;
  double cells = 0;
  for (const Patch* patch : quietest(patches, kVeryWhite)) {
    sum += patch->count * std::min(energy(*patch) / shape.at(patch->level),
                                   (1.5 + 4.5 * patch->fill * patch->fill) * usual);
    cells += patch->count;
  }
  const double plain = sum / cells;
  if (!is_all_texture(patches)) return plain;
  // Noise is as strong at the highest frequency as at any, but a photograph's own grain has been
  // through a lens or a compressor. Too large a noise wipes out detail, and too small a one only
  // forgoes a little smoothing, so where that bound bites it is taken further.
  const double bound =
      finest_variance(varied, [&](const Patch& patch) { return shape.at(patch.level); });
  const double calm = is_mostly_white(patches) ? plain : 1.1 * calmest_variance(varied, shape);
  return std::min(calm, plain * std::pow(std::clamp(bound / plain, 0.01, 1.0), 1.5));
}

}  // namespace locbayes::grid
