#include "smooth/grid/survey/correlation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "noise/sample_moments.hpp"
#include "smooth/grid/survey/white_patches.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

constexpr Offset kCosines = kPatchSide * kPatchSide;
constexpr std::size_t kFewestPatches = 48;

// Whether cosine k is one of the three that a patch's plane takes away
bool is_of_plane(Offset k) { return k / kPatchSide + k % kPatchSide < 2; }

// The smoother half of the patches of about one level
struct LevelGroup {
  SurveyPatches smoother_half;
  // Of their log energies, over what Gaussian noise alone would give
  double spread;
  // The mean energy of the noise, over that of the smoother patches
  double correction;
};

// The spectrum of the smoother patches, at the half of the levels where the noise shows best
class Quiet {
 public:
  explicit Quiet(SurveyPatches whole) {
    std::stable_sort(whole.begin(), whole.end(), [](const SurveyPatch* a, const SurveyPatch* b) {
      return a->level < b->level;
    });
    range_of_levels = whole[whole.size() * 15 / 16]->level - whole[whole.size() / 16]->level;
    power.fill(1);
    for (int round = 0; round < 3; ++round) {
      weigh();
      choose(whole);
      measure();
    }
  }

  // A patch's noise has about this times `power`.
  double energy(const SurveyPatch& patch) const {
    double sum = 0;
    for (Offset k = 0; k < kCosines; ++k)
      sum += weight[k] * patch.coefficients[k] * patch.coefficients[k];
    return sum;
  }

  // The mean power at these distances from frequency 0
  double ring(double from, double to) const {
    double sum = 0;
    double count = 0;
    for (Offset k = 0; k < kCosines; ++k) {
      const double radius = std::hypot(k / kPatchSide, k % kPatchSide);
      if (is_of_plane(k) || radius < from || radius >= to) continue;
      sum += power[k];
      count += 1;
    }
    return sum / count;
  }

  double range_of_levels;
  std::vector<LevelGroup> levels;
  // The median over the levels
  double spread = 0;
  SurveyPatches patches;
  PatchValues power;
  PatchValues weight;

 private:
  // Where the power is faint it may be the picture's, and counts for less.
  void weigh() {
    const double faint = 0.1 * *std::max_element(power.begin(), power.end());
    for (Offset k = 0; k < kCosines; ++k) weight[k] = is_of_plane(k) ? 0 : 1 / (power[k] + faint);
    const double total = std::inner_product(weight.begin(), weight.end(), power.begin(), 0.0);
    for (double& value : weight) value /= total;
  }

  // Under noise alone a log energy is about normal, with the quantiles -1.64, -0.84 and -0.25 at
  // 0.05, 0.2 and 0.4.
  LevelGroup level_of(SurveyPatches some) const {
    double variance = 0;
    for (Offset k = 0; k < kCosines; ++k) variance += 2 * std::pow(weight[k] * power[k], 2);
    const double sd = std::sqrt(variance);
    std::vector<std::pair<double, const SurveyPatch*>> ranked;
    for (const SurveyPatch* patch : some) ranked.emplace_back(energy(*patch), patch);
    std::sort(ranked.begin(), ranked.end());
    const auto quantile = [&](double share) {
      return ranked[static_cast<std::size_t>(share * ranked.size())].first;
    };
    some.resize(some.size() / 2);
    double mean = 0;
    for (std::size_t i = 0; i < some.size(); ++i) {
      some[i] = ranked[i].second;
      mean += ranked[i].first / some.size();
    }
    return {std::move(some), std::log(quantile(0.4) / quantile(0.05)) / (1.39 * sd),
            quantile(0.2) * std::exp(0.84 * sd + variance / 2) / mean};
  }

  void choose(const SurveyPatches& whole) {
    const std::size_t count = std::clamp<std::size_t>(whole.size() / kFewestPatches, 1, 8);
    const auto start = [&](std::size_t k) { return whole.begin() + k * whole.size() / count; };
    levels.clear();
    std::vector<double> spreads;
    for (std::size_t k = 0; k < count; ++k) {
      levels.push_back(level_of({start(k), start(k + 1)}));
      spreads.push_back(levels.back().spread);
    }
    spread = select_median(spreads);
    patches.clear();
    for (const LevelGroup& level : levels) {
      if (level.spread <= spread)
        patches.insert(patches.end(), level.smoother_half.begin(), level.smoother_half.end());
    }
  }

  void measure() {
    power.fill(0);
    for (const SurveyPatch* patch : patches) {
      const double share = 1 / (energy(*patch) * patches.size());
      for (Offset k = 0; k < kCosines; ++k)
        power[k] += share * patch->coefficients[k] * patch->coefficients[k];
    }
  }
};

// The patch so many places on in the same window, if it is whole
const SurveyPatch* beside(const std::vector<SurveyPatch>& patches, const SurveyPatch& patch,
                          Offset places) {
  const auto found =
      std::partition_point(patches.begin(), patches.end(), [&](const SurveyPatch& other) {
        return std::pair(other.window, other.place) < std::pair(patch.window, patch.place + places);
      });
  const bool is_there = found != patches.end() && found->window == patch.window &&
                        found->place == patch.place + places;
  return is_there && found->is_whole() ? &*found : nullptr;
}

// The power below the frequencies of a patch, from the second difference of the levels of three
// in a row. It is 0 if too few such rows are quiet.
double slowest_power(const std::vector<SurveyPatch>& patches, const Quiet& quiet) {
  std::vector<double> squares;
  for (const SurveyPatch* patch : quiet.patches) {
    const double energy = quiet.energy(*patch);
    for (const Offset step : {Offset{1}, kWindowPatches}) {
      const Offset along = patch->place / step % kWindowPatches;
      if (along == 0 || along + 1 == kWindowPatches) continue;
      const SurveyPatch* before = beside(patches, *patch, -step);
      const SurveyPatch* after = beside(patches, *patch, step);
      if (before == nullptr || after == nullptr ||
          std::max(quiet.energy(*before), quiet.energy(*after)) > 2 * energy)
        continue;
      const double second_difference =
          (before->level - 2 * patch->level + after->level) * patch->root[0];
      squares.push_back(second_difference * second_difference * kCosines / 6 / energy);
    }
  }
  return squares.size() < 8 ? 0 : select_median(squares) / kMedianSquare;
}

// A regular pattern, unlike noise, says something of the patch two or three on. This is the mean
// squared correlation of their cosines, beyond what chance gives.
double coherence(const std::vector<SurveyPatch>& patches, const Quiet& quiet) {
  double most = 0;
  for (const Offset step : {Offset{1}, kWindowPatches}) {
    for (const Offset apart : {2, 3}) {
      PatchValues products{};
      double pairs = 0;
      for (const SurveyPatch* patch : quiet.patches) {
        const Offset along = patch->place / step % kWindowPatches;
        const Offset way = along < apart ? apart : -apart;
        const SurveyPatch* other =
            along + way < kWindowPatches ? beside(patches, *patch, way * step) : nullptr;
        if (other == nullptr) continue;
        const double scale = std::sqrt(quiet.energy(*patch) * quiet.energy(*other));
        for (Offset k = 0; k < kCosines; ++k)
          products[k] += patch->coefficients[k] * other->coefficients[k] / scale;
        pairs += 1;
      }
      if (pairs < 8) continue;
      double squares = 0;
      for (Offset k = 0; k < kCosines; ++k)
        squares += quiet.weight[k] * std::pow(products[k] / pairs, 2) / (quiet.power[k] + 1e-30);
      most = std::max(most, squares - 2.5 / pairs);
    }
  }
  return most;
}

// Whether the levels differ by far more than the noise could explain
bool shows_a_picture(const Quiet& quiet, double slowest) {
  std::vector<double> variances;
  for (const SurveyPatch* patch : quiet.patches)
    variances.push_back(quiet.energy(*patch) / std::pow(patch->root[0], 2));
  return quiet.range_of_levels > 6 * std::sqrt(select_median(variances) * slowest / kCosines);
}

// A code of two levels, or particles that crowd a picture, are as even as noise. But the one has no
// tails, and the others are skewed. So is speckle, by about its ratio to the level.
enum class TailKind { kGaussian, kSpeckle, kPattern };

TailKind tails_of(const Quiet& quiet, double zero) {
  std::vector<double> residuals, contrasts;
  for (const SurveyPatch* patch : quiet.patches) {
    const double sd = std::sqrt(quiet.energy(*patch));
    for (const double residual : patch->residual) residuals.push_back(residual / sd);
    const bool positive = *std::min_element(patch->y.begin(), patch->y.end()) >= zero;
    contrasts.push_back(positive ? sd / patch->root[0] / (patch->level - zero) : 0);
  }
  const SampleMoments shape = sample_moments(residuals);
  if (shape.kurtosis < 2.5) return TailKind::kPattern;
  const double skewness = std::abs(shape.skewness);
  if (skewness < 0.06 + 9 / std::sqrt(residuals.size())) return TailKind::kGaussian;
  const double contrast = select_median(contrasts);
  return skewness > 0.6 * contrast && skewness < 2 * contrast ? TailKind::kSpeckle
                                                              : TailKind::kPattern;
}

// A compressor keeps some of the cosines at random and drops the rest, which spreads the energies.
// Of Gaussian ones, only one in twelve is below a tenth of its standard deviation.
bool is_compressed(const Quiet& quiet) {
  double dropped = 0;
  for (const SurveyPatch* patch : quiet.patches) {
    const double energy = quiet.energy(*patch);
    for (Offset k = 0; k < kCosines; ++k) {
      const bool is_dropped =
          patch->coefficients[k] * patch->coefficients[k] < 0.01 * energy * quiet.power[k];
      dropped += is_dropped ? quiet.weight[k] * quiet.power[k] : 0;
    }
  }
  return dropped > 0.25 * quiet.patches.size();
}

// So faint a colour does little harm to a fit that takes the noise for white.
bool is_nearly_white(const Quiet& quiet) {
  std::vector<double> colours;
  for (const SurveyPatch* patch : quiet.patches) colours.push_back(patch->middle / patch->high);
  return select_median(colours) < kWhite;
}

// By how much the log power falls over three doublings of the frequency
struct Falls {
  double first, second, third;

  // The smoother the noise, the more like texture it is, and the more sharply it must fall.
  double steepening() const { return third - (1.2 + 0.75 * second) * second; }
  bool is_plateau(std::size_t patches) const {
    const double sampling_error = (1.5 + 3 * second) / std::sqrt(patches);
    return first > -0.4 && first < 0.8 + 0.5 * third && second > -0.15 && second < 2 &&
           steepening() > sampling_error - 0.25;
  }

  // The more the spectrum is like that of noise, the more texture may lie on the patches.
  double allowed_spread(bool compressed) const {
    constexpr double kMost = 3.8;
    if (compressed && second < 0.3) return kMost;
    const double levelling = std::max(second - first + 0.6, 0.0);
    return std::min({1.8 + 0.5 * (steepening() + levelling), 0.6 + 1.4 * (second + third), kMost});
  }
};

// The limits part filtered noise on photographs from photographs, fractals and patterns under white
// noise. Where both are alike, it is left in the picture.
bool is_noise(const std::vector<SurveyPatch>& patches, const Quiet& quiet, double correlation,
              double zero, bool is_speckle) {
  const double slowest = slowest_power(patches, quiet);
  const double low = quiet.ring(1, 2.3);
  const double middle = quiet.ring(2.8, 4.2);
  const Falls falls{std::log(slowest / low), std::log(low / middle),
                    std::log(middle / quiet.ring(5.6, 8.1))};
  if (!falls.is_plateau(quiet.patches.size()) || coherence(patches, quiet) > 0.03) return false;
  const TailKind tails = tails_of(quiet, zero);
  if (tails == TailKind::kPattern) return false;
  // A smooth or a skewed random field with nothing else in it is rather the picture itself, and a
  // small piece of a soft texture can look like a smooth one.
  const bool smooth = falls.second > 1.15 || correlation > 0.81;
  if (smooth && quiet.patches.size() < 2 * kFewestPatches) return false;
  if ((smooth || (tails == TailKind::kSpeckle && !is_speckle)) && !shows_a_picture(quiet, slowest))
    return false;
  const bool compressed = is_compressed(quiet);
  if (!compressed && is_nearly_white(quiet)) return false;
  // Speckle's long tail spreads the energies.
  const double allowed =
      falls.allowed_spread(compressed) * (tails == TailKind::kGaussian ? 1 : 1.4);
  const double sampling_error =
      (1.5 + 1.5 * falls.second * falls.second) / std::sqrt(quiet.patches.size());
  return quiet.spread + sampling_error < allowed;
}

// The plane took the three lowest cosines. Their power follows from the ratios between the first
// rows, and between the first columns.
void restore_plane(PatchValues& power) {
  const auto ratio = [&](Offset along, Offset other) {
    double first = 0;
    double second = 0;
    for (Offset k = 2; k < 5; ++k) {
      first += power[k * other];
      second += power[k * other + along];
    }
    return std::clamp(first / second, 1.0, 2.0);
  };
  const double down = ratio(kPatchSide, 1);
  const double across = ratio(1, kPatchSide);
  power[1] = power[kPatchSide + 1] * down;
  power[kPatchSide] = power[kPatchSide + 1] * across;
  power[0] = power[kPatchSide + 1] * down * across;
}

// Var(a - b) / Var(a + b) = (1 - ρ) / (1 + ρ), whichever of the two was chosen for being quiet.
double between_slices(const std::vector<SurveyPatch>& patches, const Quiet& quiet) {
  constexpr Offset kSlice = kWindowPatches * kWindowPatches;
  double apart = 0;
  double together = 0;
  for (const SurveyPatch* patch : quiet.patches) {
    const SurveyPatch* other = beside(patches, *patch, patch->place < kSlice ? kSlice : -kSlice);
    const double energy = quiet.energy(*patch);
    if (other == nullptr || quiet.energy(*other) > 3 * energy) continue;
    for (Offset k = 0; k < kCosines; ++k) {
      apart +=
          quiet.weight[k] * std::pow(patch->coefficients[k] - other->coefficients[k], 2) / energy;
      together +=
          quiet.weight[k] * std::pow(patch->coefficients[k] + other->coefficients[k], 2) / energy;
    }
  }
  return together > apart ? (together - apart) / (together + apart) : 0;
}

}  // namespace

std::optional<CorrelatedNoise> find_correlated_noise(const std::vector<SurveyPatch>& patches,
                                                     double zero, bool is_speckle) {
  SurveyPatches whole;
  std::size_t pale = 0;
  for (const SurveyPatch& patch : patches) {
    if (!patch.is_whole()) continue;
    whole.push_back(&patch);
    pale += patch.middle < patch.high ? 1 : 0;
  }
  // Half the patches of white noise have less power in the middle band than in the high one.
  if (whole.size() < kFewestPatches || (4 * pale > whole.size() && is_mostly_white(patches)))
    return std::nullopt;
  const Quiet quiet(std::move(whole));
  Spectrum spectrum{quiet.power};
  restore_plane(spectrum.power);
  const double mean = std::reduce(spectrum.power.begin(), spectrum.power.end()) / kCosines;
  for (double& power : spectrum.power) power = std::max(power / mean, 1e-4);
  if (!is_noise(patches, quiet, spectrum.correlation(), zero, is_speckle)) return std::nullopt;
  spectrum.between_slices = between_slices(patches, quiet);
  // What stays from slice to slice belongs to the volume.
  if (spectrum.between_slices > 0.92) return std::nullopt;
  CorrelatedNoise found{spectrum, {}};
  for (const LevelGroup& level : quiet.levels) {
    if (level.spread > std::max(quiet.spread, 1.5)) continue;
    for (const SurveyPatch* patch : level.smoother_half) {
      SurveyPatch& white = found.patches.emplace_back(*patch);
      white.middle = white.high = white.both = white.corner = white.finest =
          quiet.energy(*patch) * level.correction * mean;
      white.likeness = {};
      white.has_grain = false;
    }
  }
  std::sort(found.patches.begin(), found.patches.end(),
            [](const SurveyPatch& a, const SurveyPatch& b) {
              return std::pair(a.window, a.place) < std::pair(b.window, b.place);
            });
  return found;
}

}  // namespace locbayes::grid
