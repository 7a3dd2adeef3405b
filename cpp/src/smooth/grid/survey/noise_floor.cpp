#include "smooth/grid/survey/noise_floor.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "smooth/grid/tuning.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

constexpr Offset kCosines = kPatchSide * kPatchSide;
constexpr Offset kSlice = kWindowPatches * kWindowPatches;
constexpr std::size_t kFewestPatches = 48;
constexpr std::size_t kMostLevels = 10;
// Patches with less than this share of the most say are not handed on.
constexpr double kLeastSay = 0.15;

// Whether cosine k is one of the three that a patch's plane takes away
bool is_of_plane(Offset k) { return k / kPatchSide + k % kPatchSide < 2; }

double sd_of(const std::vector<double>& values) {
  const double mean = std::reduce(values.begin(), values.end()) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / values.size());
}

// Theil and Sen's, for rising x. It is held toward 0 where x hardly varies.
double median_slope(const std::vector<double>& x, const std::vector<double>& y) {
  std::vector<double> slopes;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j)
      slopes.push_back((y[i] - y[j]) * (x[i] - x[j]) / (std::pow(x[i] - x[j], 2) + 0.01));
  }
  return slopes.size() < 3 ? 0 : select_median(slopes);
}

struct FloorPatch {
  const SurveyPatch* patch = nullptr;
  // The expected variance at its level, which is the unit of its squares
  double unit = 1;
  // The whole patches around it in its window, row by row, and the one in the other slice
  std::array<const FloorPatch*, 9> around{};
  const FloorPatch* other_slice = nullptr;
  // Its cosines have about this times the floor's power.
  double energy = 0;
  // The mean energy of the quiet patches of its level, and how much it counts as one of them
  double floor = 0;
  double say = 0;

  double square(Offset k) const { return patch->coefficients[k] * patch->coefficients[k] / unit; }

  // The neighbours say much about its texture, and nothing about its own noise.
  double log_energy_around() const {
    double sum = 0;
    double count = 0;
    for (const FloorPatch* other : around) {
      if (other == nullptr || other == this) continue;
      sum += std::log(other->energy);
      count += 1;
    }
    return count > 0 ? sum / count : std::log(energy);
  }
};

// By level
std::vector<FloorPatch> whole_patches(const std::vector<SurveyPatch>& patches,
                                      const NoiseScale& shape) {
  std::vector<FloorPatch> whole;
  for (const SurveyPatch& patch : patches) {
    if (patch.is_whole()) whole.push_back({&patch, shape.at(patch.level)});
  }
  std::stable_sort(whole.begin(), whole.end(), [](const FloorPatch& a, const FloorPatch& b) {
    return a.patch->level < b.patch->level;
  });
  std::map<std::size_t, std::array<const FloorPatch*, 2 * kSlice>> windows;
  for (const FloorPatch& each : whole) windows[each.patch->window][each.patch->place] = &each;
  for (FloorPatch& each : whole) {
    const auto& window = windows[each.patch->window];
    const Offset place = each.patch->place;
    each.other_slice = window[(place + kSlice) % (2 * kSlice)];
    for (Offset k = 0; k < 9; ++k) {
      const Offset row = place % kSlice / kWindowPatches + k / 3 - 1;
      const Offset column = place % kWindowPatches + k % 3 - 1;
      if (std::min(row, column) >= 0 && std::max(row, column) < kWindowPatches)
        each.around[k] = window[place / kSlice * kSlice + row * kWindowPatches + column];
    }
  }
  return whole;
}

// Finds the quiet patches and their spectrum in turn, as each needs the other.
class FloorFinder {
 public:
  FloorFinder(std::vector<FloorPatch> whole, double zero)
      : patches_(std::move(whole)), zero_(zero) {
    power_.fill(1);
    for (int round = 0; round < 3; ++round) {
      weigh_cosines();
      choose_patches();
      for (Offset k = 0; k < kCosines; ++k)
        power_[k] = mean_of([&](const FloorPatch& each) { return each.square(k) / each.floor; });
    }
  }

  NoiseFloor result() const {
    NoiseFloor floor{{with_plane(undropped_power())}, {}};
    const double mean =
        std::reduce(floor.spectrum.power.begin(), floor.spectrum.power.end()) / kCosines;
    for (double& power : floor.spectrum.power) power = std::max(power / mean, 1e-4);
    floor.spectrum.between_slices = between_slices();
    const double energy =
        std::exp(mean_of([](const FloorPatch& each) { return std::log(each.floor); }));
    floor.variance = mean * energy;
    const double unit =
        std::exp(mean_of([](const FloorPatch& each) { return std::log(each.unit); }));
    double most_say = 0;
    for (const FloorPatch& each : patches_) most_say = std::max(most_say, each.say);
    for (const FloorPatch& each : patches_) {
      if (each.say > kLeastSay * most_say)
        floor.patches.push_back({each.patch, mean * each.energy * each.unit});
    }
    std::sort(floor.patches.begin(), floor.patches.end(),
              [](const auto& a, const auto& b) { return a.patch < b.patch; });

    floor.rings = {ring(0, 2.3), ring(2.3, 4.2), ring(4.2, 6.5), ring(6.5, 10)};
    floor.contrast = std::log(kCosines * variance_of_levels() / energy / unit + 1e-30) -
                     std::max(slowest_ring(), floor.rings[0]);
    floor.unevenness = std::sqrt(mean_of([](const FloorPatch& each) {
                         return std::pow(std::log(each.energy / each.floor), 2);
                       })) /
                       by_chance_;
    floor.following = following_;
    floor.dropped = mean_of([&](const FloorPatch& each) { return dropped_by(each); });
    return floor;
  }

 private:
  // Over the quiet patches
  template <class Of>
  double mean_of(const Of& of) const {
    double sum = 0;
    double says = 0;
    for (const FloorPatch& each : patches_) {
      sum += each.say > 0 ? each.say * of(each) : 0;
      says += each.say;
    }
    return sum / says;
  }

  // Where the power is faint it may be the picture's, and counts for less.
  void weigh_cosines() {
    const double faint = 0.1 * *std::max_element(power_.begin(), power_.end());
    for (Offset k = 0; k < kCosines; ++k) weight_[k] = is_of_plane(k) ? 0 : 1 / (power_[k] + faint);
    const double total = std::inner_product(weight_.begin(), weight_.end(), power_.begin(), 0.0);
    double variance = 0;
    for (Offset k = 0; k < kCosines; ++k) {
      weight_[k] /= total;
      variance += 2 * std::pow(weight_[k] * power_[k], 2);
    }
    by_chance_ = std::sqrt(variance);
    for (FloorPatch& each : patches_) {
      each.energy = 1e-30;
      for (Offset k = 0; k < kCosines; ++k) each.energy += weight_[k] * each.square(k);
    }
  }

  // A patch's say falls as its surroundings are louder than the quietest of its level, and grows
  // with the share of that level's patches that lie on the floor.
  void choose_at_level(Span<FloorPatch> level) const {
    std::vector<double> around;
    for (const FloorPatch& each : level) around.push_back(each.log_energy_around());
    std::vector<double> sorted = around;
    const double quiet = select_quantile(sorted, tuning::kQuietestShare);
    double floor = std::exp(quiet);
    for (int round = 0; round < 3; ++round) {
      double sum = 0;
      double says = 0;
      for (std::size_t i = 0; i < level.size(); ++i) {
        const double louder = std::max(around[i] - quiet, 0.0) / (1.5 * by_chance_);
        // Far above the floor, a patch holds an edge of its own.
        const double own = std::max(std::log(level[i].energy / floor), 0.0) / (3.5 * by_chance_);
        level[i].say = 1 / (1 + std::pow(louder, 4)) / (1 + std::pow(own, 8));
        sum += level[i].say * level[i].energy;
        says += level[i].say;
      }
      floor = sum / says;
    }
    double on_floor = 1e-3;
    for (const FloorPatch& each : level)
      on_floor += std::exp(-std::pow(std::log(each.energy / floor) / (2 * by_chance_), 2));
    for (FloorPatch& each : level) {
      each.floor = floor;
      each.say *= on_floor / level.size();
    }
  }

  // A level whose floor lies far above the trend of the others is more likely texture throughout.
  void choose_patches() {
    const std::size_t count =
        std::clamp<std::size_t>(patches_.size() / kFewestPatches, 1, kMostLevels);
    std::vector<Span<FloorPatch>> levels;
    // Logarithms, at each level's middle
    std::vector<double> heights, floors, variances;
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t first = k * patches_.size() / count;
      levels.emplace_back(&patches_[first], (k + 1) * patches_.size() / count - first);
      choose_at_level(levels[k]);
      const FloorPatch& middle = levels[k][levels[k].size() / 2];
      heights.push_back(std::log(middle.patch->level - zero_));
      floors.push_back(std::log(middle.floor));
      variances.push_back(std::log(middle.floor * middle.unit));
    }
    // Counts have the power 1, and speckle has 2.
    const double power =
        std::isfinite(heights[0]) ? std::clamp(median_slope(heights, floors), 0.0, 2.0) : 0;
    for (std::size_t k = 0; k < count && power > 0; ++k) floors[k] -= power * heights[k];
    following_ = std::max(sd_of(variances) - 2 * sd_of(floors), 0.0);
    std::vector<double> sorted = floors;
    const double usual = select_quantile(sorted, 0.3) + std::log(1.5);
    for (std::size_t k = 0; k < count; ++k) {
      for (FloorPatch& each : levels[k]) each.say *= std::exp(2 * std::min(usual - floors[k], 0.0));
    }
  }

  // The log of the mean power at these distances from frequency 0
  double ring(double from, double to) const {
    double sum = 1e-30;
    double count = 0;
    for (Offset k = 0; k < kCosines; ++k) {
      const double radius = std::hypot(k / kPatchSide, k % kPatchSide);
      if (is_of_plane(k) || radius < from || radius >= to) continue;
      sum += power_[k];
      count += 1;
    }
    return std::log(sum / count);
  }

  // Below the frequencies of a patch, from the second difference of the levels of three in a row
  double slowest_ring() const {
    std::vector<double> squares;
    for (const FloorPatch& each : patches_) {
      for (const Offset step : {1, 3}) {
        const FloorPatch* before = each.around[4 - step];
        const FloorPatch* after = each.around[4 + step];
        if (before == nullptr || after == nullptr) continue;
        const double difference =
            before->patch->level - 2 * each.patch->level + after->patch->level;
        const double square = std::pow(difference * each.patch->root[0], 2) * kCosines / 6;
        const double copies = std::round(16 * each.say);
        squares.insert(squares.end(), static_cast<std::size_t>(copies),
                       square / (each.floor * each.unit));
      }
    }
    if (squares.empty()) return 2 * ring(0, 2.3) - ring(2.3, 4.2);
    return std::log(select_median(squares) / kMedianSquare + 1e-30);
  }

  // At the usual weight, and without the farthest levels
  double variance_of_levels() const {
    const std::size_t tail = patches_.size() / 32;
    const double range =
        patches_[patches_.size() - 1 - tail].patch->level - patches_[tail].patch->level;
    return std::pow(range / 3.7, 2);
  }

  // Of Gaussian cosines, only one in twelve is below a tenth of its standard deviation.
  double dropped_by(const FloorPatch& each) const {
    double dropped = 0;
    for (Offset k = 0; k < kCosines; ++k)
      dropped += each.square(k) < 0.01 * each.energy * power_[k] ? weight_[k] * power_[k] : 0;
    return dropped;
  }

  // A compressor drops some cosines and leaves the rest the larger. Those are what must be removed.
  PatchValues undropped_power() const {
    PatchValues power = power_;
    for (Offset k = 0; k < kCosines; ++k) {
      const double kept = mean_of([&](const FloorPatch& each) {
        return each.square(k) < 0.01 * each.energy * power_[k] ? 0.0 : 1.0;
      });
      power[k] /= std::clamp(kept / (1 - tuning::kLeastDropped), 0.05, 1.0);
    }
    return power;
  }

  // The plane took the three lowest cosines. Their power follows from the ratios between the first
  // rows, and between the first columns.
  static PatchValues with_plane(PatchValues power) {
    const auto ratio = [&](Offset along, Offset other) {
      double first = 0;
      double second = 1e-30;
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
    return power;
  }

  // Var(a - b) / Var(a + b) = (1 - ρ) / (1 + ρ), whichever of the two was chosen for being quiet.
  double between_slices() const {
    const auto combined = [&](double sign) {
      return mean_of([&](const FloorPatch& each) {
        const FloorPatch* other = each.other_slice;
        if (other == nullptr || other->energy > 3 * each.floor) return 0.0;
        double sum = 0;
        for (Offset k = 0; k < kCosines; ++k) {
          sum += weight_[k] *
                 std::pow(each.patch->coefficients[k] + sign * other->patch->coefficients[k], 2);
        }
        return sum / (each.floor * each.unit);
      });
    };
    const double together = combined(1);
    const double apart = combined(-1);
    return together > apart ? (together - apart) / (together + apart) : 0;
  }

  std::vector<FloorPatch> patches_;
  double zero_;
  double following_ = 0;
  PatchValues power_;
  PatchValues weight_;
  // The sd of a patch's log energy under Gaussian noise
  double by_chance_ = 0;
};

}  // namespace

std::optional<NoiseFloor> measure_floor(const std::vector<SurveyPatch>& patches,
                                        const NoiseScale& shape, double zero) {
  std::vector<FloorPatch> whole = whole_patches(patches, shape);
  if (whole.size() < kFewestPatches) return std::nullopt;
  return FloorFinder(std::move(whole), zero).result();
}

// Noise that has been filtered is level at low frequencies and then falls, is far fainter than the
// picture, is as even as chance allows unless it was compressed, and leaves no white part.
double share_of_noise(const NoiseFloor& floor, double white_variance) {
  constexpr double kMostExcess = 5;
  const auto [low, middle, high, top] = floor.rings;
  const double first_fall = low - middle;
  const double last_fall = std::max({middle - high, high - top, 0.0});
  const double steepening = std::log((last_fall + 0.05) / (std::max(first_fall, 0.0) + 0.3));
  const double excess =
      std::clamp(std::log(floor.variance / std::max(white_variance, 1e-30)), 0.0, kMostExcess);
  const double evidence =
      tuning::kPerSteepening * std::min(steepening, 0.0) - tuning::kPerFirstFall * first_fall +
      tuning::kPerContrast * std::log(std::clamp(floor.contrast, 0.1, 5.0)) -
      (tuning::kPerUnevenness + tuning::kPerWhiteUnevenness * (kMostExcess - excess)) *
          std::abs(std::log(floor.unevenness)) +
      tuning::kPerDropped * std::log(std::max(floor.dropped / tuning::kLeastDropped, 1.0)) +
      (tuning::kPerExcess + tuning::kPerFollowing * floor.following) * excess -
      tuning::kLeastEvidence;
  // The less is at stake, the less evidence it takes.
  const double needed = tuning::kEvidencePerExcess * std::max(excess, 1.0);
  // What stays from slice to slice belongs to the volume.
  const double fleeting = std::clamp(20 * (1 - floor.spectrum.between_slices) - 1, 0.0, 1.0);
  return fleeting * std::clamp(evidence / needed, 0.0, 1.0);
}

}  // namespace locbayes::grid
