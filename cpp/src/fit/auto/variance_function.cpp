// With the best scale, -ln L = (Σ w ln V + W ln Σ w square / V) / dispersion. It is minimised over
// a grid, on bins of the level.
#include "fit/auto/variance_function.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "fit/auto/tuning.hpp"
#include "noise/law.hpp"

namespace locbayes::automatic {
namespace {

constexpr int kRates = 28;

// A geometric grid, after a first value of 0
double grid_rate(int k) { return k == 0 ? 0 : std::ldexp(0.125, k); }

struct SquaresAtLevel {
  double distance = 0;  // from the quietest level, as a share of the span
  double square = 0;
  double weight = 0;
};

class BinnedSquares {
 public:
  // Four bins to an octave of the distance from the quietest level, or from the nearer end if the
  // span `is_folded`
  BinnedSquares(const WeightedSquares& residuals, Values f, double quietest, double span,
                bool is_folded)
      : dispersion_(residuals.dispersion) {
    constexpr int kBins = 96;
    std::array<SquaresAtLevel, kBins> bins{};
    const std::uint64_t top = simd::bit_cast<std::uint64_t>(1.0) >> 50U;
    const std::size_t stride = 1 + f.size() / 65536;
    dispersion_ /= stride;  // Gains are those of all the rows.
    for (std::size_t i = 0; i < f.size(); i += stride) {
      const double share = (f[i] - quietest) / span;
      const double distance =
          std::clamp(is_folded ? std::min(share, 1 - share) : share, 0x1p-100, 1.0);
      const std::uint64_t index = top - (simd::bit_cast<std::uint64_t>(distance) >> 50U);
      SquaresAtLevel& bin = bins[std::min<std::uint64_t>(index, kBins - 1)];
      bin.distance += residuals.weight[i] * distance;
      bin.square += residuals.weight[i] * residuals.square[i];
      bin.weight += residuals.weight[i];
    }
    for (const SquaresAtLevel& bin : bins) {
      if (bin.weight > 0) bins_.push_back({bin.distance / bin.weight, bin.square, bin.weight});
      total_ += bin.weight;
      squares_ += bin.square;
    }
  }

  // A factor least + rate · distance of V
  struct VarianceFactor {
    std::vector<double> inverse;
    double logs = 0;
  };

  VarianceFactor factor(double least, double rate) const {
    VarianceFactor made{std::vector<double>(bins_.size())};
    for (std::size_t b = 0; b < bins_.size(); ++b) {
      made.inverse[b] = 1 / (least + bins_[b].distance * rate);
      made.logs -= bins_[b].weight * simd::log(made.inverse[b]);
    }
    return made;
  }

  // The best scale for the product of two factors
  double scale(const VarianceFactor& first, const VarianceFactor& second) const {
    double sum = 0x1p-1000;
    for (std::size_t b = 0; b < bins_.size(); ++b) {
      sum += bins_[b].square * first.inverse[b] * second.inverse[b];
    }
    return sum / total_;
  }

  // Of that product, over a flat function
  double gain(const VarianceFactor& first, const VarianceFactor& second) const {
    const double ratio = squares_ / total_ / scale(first, second);
    return (total_ * simd::log(ratio) - first.logs - second.logs) / dispersion_;
  }

 private:
  std::vector<SquaresAtLevel> bins_;
  double dispersion_;
  double total_ = 0;
  double squares_ = 0x1p-1000;
};

void keep_better(VarianceFit& best, const VarianceFit& other) {
  if (other.gain > best.gain) best = other;
}

VarianceFit fit_from_level(const WeightedSquares& residuals, Values f, double quietest,
                           double span) {
  constexpr double kSecondPenalty = 1;
  const BinnedSquares bins(residuals, f, quietest, span, false);
  std::vector<BinnedSquares::VarianceFactor> factors;
  VarianceFit best;
  for (int j = 0; j < kRates; ++j) {
    factors.push_back(bins.factor(1, grid_rate(j)));
    if (bins.gain(factors[j], factors[0]) < -tuning::kLevelPenalty) break;
    for (int k = 0; k <= j && j > 0; ++k) {
      const double penalty = tuning::kLevelPenalty + (k > 0 && k < j ? kSecondPenalty : 0) +
                             tuning::kRatePenalty * (j + k);
      keep_better(best, {{1, quietest, grid_rate(j) / span, grid_rate(k) / grid_rate(j)},
                         bins.gain(factors[j], factors[k]) - penalty});
    }
  }
  return best;
}

// Near the bound V / distance is the size of an event, which is at least one `step`.
VarianceFit fit_from_bound(const WeightedSquares& residuals, Values f, double bound, double span,
                           double step) {
  const BinnedSquares bins(residuals, f, bound, span, false);
  const BinnedSquares::VarianceFactor room = bins.factor(0, 1);
  VarianceFit best;
  for (int k = 0; k < kRates; ++k) {
    const BinnedSquares::VarianceFactor growth = bins.factor(1, grid_rate(k));
    if (k > 0 && bins.scale(room, growth) < 0.8 * step * std::abs(span)) break;
    keep_better(best, {{0, bound, 1 / span, grid_rate(k)},
                       bins.gain(room, growth) + tuning::kBoundGain - tuning::kRatePenalty * k});
  }
  return best;
}

VarianceFit fit_between_bounds(const WeightedSquares& residuals, Values f, const Range& bounds) {
  const double span = bounds.high - bounds.low;
  const BinnedSquares bins(residuals, f, bounds.low, span, true);
  return {{0, bounds.low, 1 / span, -1},
          bins.gain(bins.factor(0, 1), bins.factor(1, -1)) + tuning::kBoundGain + 1};
}

}  // namespace

VarianceFit fit_variance_function(const WeightedSquares& residuals, Values f, const Range& bounds,
                                  double step) {
  Range levels{kInfinity, -kInfinity};
  for (std::size_t i = 0; i < f.size(); ++i) {
    if (residuals.weight[i] > 0) levels = {std::min(levels.low, f[i]), std::max(levels.high, f[i])};
  }
  VarianceFit best;
  const double span = levels.high - levels.low;
  if (span > 0) {
    // Noise cannot grow toward a bound that f reaches. What grows there is the misfit of a corner.
    const bool reaches_floor = levels.low - bounds.low < span / 20;
    const bool reaches_ceiling = bounds.high - levels.high < span / 20;
    // Where f is within a step of the floor, the readings are counts.
    if (!reaches_ceiling && levels.low - bounds.low >= step)
      keep_better(best, fit_from_level(residuals, f, levels.low, span));
    if (!reaches_floor) keep_better(best, fit_from_level(residuals, f, levels.high, -span));
  }
  const bool has_floor = bounds.low > -kInfinity && levels.high > bounds.low;
  const bool has_ceiling = bounds.high < kInfinity && levels.low < bounds.high;
  if (has_floor)
    keep_better(best, fit_from_bound(residuals, f, bounds.low, levels.high - bounds.low, step));
  if (has_ceiling)
    keep_better(best, fit_from_bound(residuals, f, bounds.high, levels.low - bounds.high, step));
  if (has_floor && has_ceiling) keep_better(best, fit_between_bounds(residuals, f, bounds));
  return best;
}

}  // namespace locbayes::automatic
