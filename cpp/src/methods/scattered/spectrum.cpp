#include "methods/scattered/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "locbayes/regress.hpp"
#include "methods/scattered/small_system.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

using Shape = std::array<double, 2 + kMostFactors>;

// A normal prior on a shape
struct Expectation {
  Shape mean{0, 2, 0.2, 0.2, 0.2};
  Shape precision{0, 1, 1, 1, 1};
};
constexpr Shape kLeastShape{-kInfinity, 0, 0, 0, 0};

Shape features(const Wave& wave) {
  Shape result{1};
  double square = 0;
  for (int j = 0; j < kMostFactors; ++j) {
    const double k = wave.frequency[j];
    square += k * k;
    result[2 + j] = -k * std::sqrt(k);
  }
  result[1] = -simd::log(square) / 2;
  return result;
}

double inner(const Shape& a, const Shape& b) {
  double sum = 0;
  for (std::size_t j = 0; j < a.size(); ++j) sum += a[j] * b[j];
  return sum;
}

struct Candidate {
  Wave wave;
  double log_variance;
  std::size_t effect;
};

void add_candidates(const Effect& effect, std::size_t index, const Room& room,
                    std::vector<Candidate>& candidates) {
  constexpr std::array<int, kMostFactors> kTopOfOrder{255, 48, 12};
  const double least = std::log(room.least_variance);
  Wave wave;
  std::array<int, kMostFactors> low{};
  std::array<int, kMostFactors> high{};
  for (std::size_t j = 0; j < effect.axes.size(); ++j) {
    wave.axis[j] = static_cast<std::uint8_t>(effect.axes[j]);
    low[j] = 1;
    high[j] = std::min(room.top[effect.axes[j]], kTopOfOrder[effect.axes.size() - 1]);
  }
  for (int a = low[0]; a <= high[0]; ++a) {
    for (int b = low[1]; b <= high[1]; ++b) {
      for (int c = low[2]; c <= high[2]; ++c) {
        wave.frequency = {static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b),
                          static_cast<std::uint8_t>(c)};
        const double log_variance = inner(effect.shape, features(wave));
        if (log_variance > least) candidates.push_back({wave, log_variance, index});
      }
    }
  }
}

// A Newton step that stops at the bounds: what would cross one is held there, and the rest solved
// for again.
Shape bounded_step(SmallSystem system, const Shape& shape, int count) {
  Shape step{};
  for (int round = 0; round < count; ++round) {
    std::copy_n(SmallSystem(system).solve(count).begin(), count, step.begin());
    int crossing = count - 1;
    while (crossing > 0 && shape[crossing] + step[crossing] > kLeastShape[crossing] - 1e-3)
      --crossing;
    if (crossing == 0) break;
    const double spring = 1e6 * system[crossing][crossing];
    system[crossing][crossing] += spring;
    system[crossing][count] += spring * (kLeastShape[crossing] - shape[crossing]);
  }
  return step;
}

// Waves overlap, and share their information. So each is taken for a fraction of an independent one
// with the share h = square / share, whose share becomes ρh / (1 - h + ρh) when its variance is
// multiplied by ρ. That gives the marginal likelihood's own slope and expected curvature.
Shape refit_shape(const Effect& effect, Span<const Wave> waves, Span<const Usage> usage,
                  const Expectation& prior) {
  // An effect is charged a little, as is each degree of freedom, so that what is idle fades away.
  constexpr double kRent = 0.25;
  constexpr double kSurcharge = 1.15;
  constexpr double kLargestStep = 2;
  const int count = 2 + static_cast<int>(effect.axes.size());
  std::vector<Shape> design(waves.size());
  std::transform(waves.begin(), waves.end(), design.begin(), features);
  Shape shape = effect.shape;
  std::vector<double> shares(waves.size());
  for (int round = 0; round < 4; ++round) {
    SmallSystem system;
    const auto observe = [&](const Shape& row, double slope, double curvature) {
      for (int i = 0; i < count; ++i) {
        for (int j = i; j < count; ++j) system[i][j] += curvature * row[i] * row[j];
        system[i][count] -= slope * row[i];
      }
    };
    for (std::size_t k = 0; k < waves.size(); ++k) {
      const double h = std::min(usage[k].square / (usage[k].share + 1e-12), 1.0);
      const double ratio = simd::exp(inner(shape, design[k]) - inner(effect.shape, design[k]));
      const double total = 1 - h + ratio * h;
      const double share = shares[k] = usage[k].share * ratio / total;
      const double energy = usage[k].energy * ratio / (total * total);
      observe(design[k], kSurcharge * share - energy,
              (0.2 + h * ratio / total) * (share + energy) / 2);
    }
    observe(design[0], kRent, kRent / 4);
    for (int i = 0; i < count; ++i) {
      system[i][i] += prior.precision[i];
      system[i][count] -= prior.precision[i] * (shape[i] - prior.mean[i]);
    }
    const Shape step = bounded_step(system, shape, count);
    double largest = kLargestStep;
    for (std::size_t k = 0; k < waves.size(); ++k) {
      const double change = inner(step, design[k]);
      largest = std::max(largest, shares[k] > 0.2 ? std::abs(change) : change);
    }
    for (int i = 0; i < count; ++i) shape[i] += step[i] * kLargestStep / largest;
  }
  return shape;
}

// A surface that looks alike in every direction has one spectrum. So an axis alone is expected to
// continue that of a pair that holds it, as far as the pair has `freedom` to show one.
Expectation continuing(const Effect& pair, int axis, double freedom) {
  const double trust = freedom * freedom / (freedom * freedom + 50);
  const double decay = pair.shape[axis == pair.axes[0] ? 2 : 3];
  const Shape mean{pair.shape[0] - kLog2, pair.shape[1], decay};
  const Shape precision{3, 15, 30 / std::pow(decay + 0.05, 2)};
  Expectation prior;
  for (int i = 0; i < 3; ++i) {
    const double total = prior.precision[i] + trust * precision[i];
    if (total > 0) prior.mean[i] += trust * precision[i] / total * (mean[i] - prior.mean[i]);
    prior.precision[i] = total;
  }
  return prior;
}

// Two rows for each axis: its coordinate and a parabola, centred and orthogonal
Matrix contrasts(const Cloud& cloud, const double* weight) {
  const std::size_t length = padded(cloud.count);
  Matrix rows(2 * static_cast<std::size_t>(cloud.axes), length);
  Matrix powers(3, length);
  std::fill_n(powers[0], length, 1.0);
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(cloud.axes); ++axis) {
    std::copy_n(cloud.at[axis], length, powers[1]);
    multiply(powers[1], powers[1], length, powers[2]);
    SmallSystem system;
    system.add(powers, 3, weight, length);
    system.factor(3, 3);
    for (int degree = 1; degree <= 2; ++degree) {
      Terms unit{};
      unit[degree] = system[0][0];
      combine(system.unwind(unit, 3).data(), powers, 3, length, rows[2 * axis + degree - 1]);
    }
  }
  return rows;
}

}  // namespace

Effect::Effect(std::vector<int> effect_axes, double variance)
    : axes(std::move(effect_axes)), shape{std::log(variance), 3} {
  std::fill_n(&shape[2], axes.size(), 0.02);
}

Basis choose_basis(std::vector<Effect>& effects, const Room& room, double constant_variance) {
  std::vector<Candidate> candidates;
  for (std::size_t e = 0; e < effects.size(); ++e) add_candidates(effects[e], e, room, candidates);
  double least = -kInfinity;
  if (candidates.size() >= static_cast<std::size_t>(room.waves)) {
    std::vector<double> sizes;
    sizes.reserve(candidates.size());
    for (const Candidate& candidate : candidates) sizes.push_back(candidate.log_variance);
    std::nth_element(sizes.begin(), sizes.begin() + room.waves - 1, sizes.end(), std::greater{});
    least = sizes[room.waves - 1] + 1e-7;  // waves of one variance go together, however it rounds
  }
  Basis basis{{Wave{}}, {constant_variance}, {}};
  std::vector<Effect> kept;
  std::size_t current = effects.size();
  for (const Candidate& candidate : candidates) {
    if (candidate.log_variance <= least) continue;
    if (candidate.effect != current) {
      current = candidate.effect;
      kept.push_back(effects[current]);
      basis.starts.push_back(static_cast<int>(basis.waves.size()));
    }
    basis.waves.push_back(candidate.wave);
    basis.variance.push_back(std::exp(candidate.log_variance));
  }
  basis.starts.push_back(static_cast<int>(basis.waves.size()));
  effects = std::move(kept);
  return basis;
}

void refit_spectrum(std::vector<Effect>& effects, Basis& basis, const std::vector<Usage>& usage) {
  std::array<Expectation, 2 * std::size_t{kMaxDimensions}> of_axis{};
  std::vector<double> most_freedom(of_axis.size());
  for (const bool alone : {false, true}) {
    for (std::size_t e = 0; e < effects.size(); ++e) {
      Effect& effect = effects[e];
      if ((effect.axes.size() == 1) != alone) continue;
      const auto first = static_cast<std::size_t>(basis.starts[e]);
      const std::size_t count = basis.starts[e + 1] - first;
      effect.shape = refit_shape(effect, {&basis.waves[first], count}, {&usage[first], count},
                                 alone ? of_axis[effect.axes[0]] : Expectation{});
      double freedom = 0;
      for (std::size_t k = first; k < first + count; ++k) {
        basis.variance[k] = simd::exp(inner(effect.shape, features(basis.waves[k])));
        freedom += usage[k].share;
      }
      for (const int axis : effect.axes) {
        if (effect.axes.size() != 2 || freedom <= most_freedom[axis]) continue;
        most_freedom[axis] = freedom;
        of_axis[axis] = continuing(effect, axis, freedom);
      }
    }
  }
}

// A candidate is a stem, which is empty, an axis or a pair (of many axes, one in use), times one
// more axis. Its score is the χ² of the products of contrasts along its axes, each against its own
// empirical variance.
std::vector<Effect> find_effects(const std::vector<Effect>& effects, const Cloud& cloud,
                                 const double* weight, const double* residual) {
  constexpr std::size_t kMostNew = 12;
  const std::size_t length = padded(cloud.count);
  const int sides = 2 * cloud.axes;
  const Matrix along = contrasts(cloud, weight);
  Matrix squares(sides, length);
  for (int k = 0; k < sides; ++k) multiply(along[k], along[k], length, squares[k]);
  Matrix pull(2, length);
  multiply(weight, residual, length, pull[0]);
  multiply(pull[0], pull[0], length, pull[1]);
  const double variance = dot(pull[0], residual, length) / std::reduce(weight, weight + length);

  std::vector<std::vector<int>> stems{{}};
  for (int axis = 0; axis < cloud.axes; ++axis) stems.push_back({axis});
  const auto is_among = [](const std::vector<Effect>& some, const std::vector<int>& axes) {
    return std::any_of(some.begin(), some.end(), [&](const Effect& e) { return e.axes == axes; });
  };
  for (int a = 0; a < cloud.axes; ++a) {
    for (int b = a + 1; b < cloud.axes; ++b) {
      if (cloud.axes <= 8 || is_among(effects, {a, b})) stems.push_back({a, b});
    }
  }
  std::vector<std::pair<double, std::vector<int>>> found;
  Matrix products(4, length);
  for (const std::vector<int>& stem : stems) {
    checkpoint();
    const int count = 1 << stem.size();
    for (int k = 0; k < count; ++k) {
      std::fill_n(products[k], length, 1.0);
      for (std::size_t j = 0; j < stem.size(); ++j) {
        multiply(products[k], along[2 * stem[j] + (static_cast<unsigned>(k) >> j) % 2], length,
                 products[k]);
      }
    }
    Matrix sums(count, sides);
    Matrix variances(count, sides);
    add_products(products, count, along, sides, pull[0], length, sums);
    for (int k = 0; k < count; ++k) multiply(products[k], products[k], length, products[k]);
    add_products(products, count, squares, sides, pull[1], length, variances);
    for (int axis = 0; axis < cloud.axes; ++axis) {
      if (std::count(stem.begin(), stem.end(), axis) > 0) continue;
      double excess = 0;
      for (int k = 0; k < count; ++k) {
        for (const int side : {2 * axis, 2 * axis + 1}) {
          if (variances[k][side] > 0)
            excess += sums[k][side] * sums[k][side] / variances[k][side] - 1;
        }
      }
      // The more candidates of its order there are, the more one must show.
      excess -= (1 + stem.size()) * (2 + 1.6 * std::log(cloud.axes));
      std::vector<int> axes = stem;
      axes.insert(std::upper_bound(axes.begin(), axes.end(), axis), axis);
      if (excess > 0) found.emplace_back(excess, std::move(axes));
    }
  }
  std::sort(found.begin(), found.end(), std::greater{});
  std::vector<Effect> fresh;
  for (const auto& [excess, axes] : found) {
    if (fresh.size() == kMostNew || is_among(effects, axes) || is_among(fresh, axes)) continue;
    // A cosine's mean square is about a third.
    fresh.emplace_back(axes, std::pow(6.0, axes.size()) * variance * (excess + 10) / cloud.count);
  }
  return fresh;
}

}  // namespace locbayes::scattered
