#include "smooth/scattered/empirical_prior.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "locbayes/regress.hpp"
#include "smooth/scattered/small_system.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// A shape has a normal prior above these bounds.
constexpr SpectrumShape kLeastShape{-kInfinity, 0, 0, 0, 0};
constexpr SpectrumShape kUsualShape{0, 2, 0.04, 0.04, 0.04};
constexpr SpectrumShape kShapePrecision{0, 1, 30, 30, 30};

// A Newton step that stops at the bounds: what would cross one is held there, and the rest solved
// for again.
SpectrumShape bounded_step(SmallSystem system, const SpectrumShape& shape, int count) {
  SpectrumShape step{};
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

// What the last fit says of a cosine's variance. Cosines overlap, and share their information. So
// each is taken for a fraction of an independent one with the share h = square / share, whose share
// becomes ρh / (1 - h + ρh) when its variance is multiplied by ρ. That gives the marginal
// likelihood's own slope and expected curvature.
struct Witness {
  SpectrumShape features;
  double log_variance;  // in the last fit
  double share;
  double energy;
  double h;

  double ratio(const SpectrumShape& shape) const {
    return simd::exp(inner(shape, features) - log_variance);
  }
};
using Witnesses = std::vector<Witness>;

// By how much the shape raises twice the log of the marginal likelihood
double gain_of(const SpectrumShape& shape, const Witnesses& cosines) {
  double gain = 0;
  for (const Witness& cosine : cosines) {
    const double ratio = cosine.ratio(shape);
    const double total = 1 - cosine.h + ratio * cosine.h;
    gain += cosine.energy * (ratio - 1) / total - cosine.share / cosine.h * simd::log(total);
  }
  return gain;
}

// Newton's method. `isotropy` is the precision with which the first two decays are held to agree,
// relative to their sum.
SpectrumShape refit_shape(SpectrumShape shape, std::size_t axes, const Witnesses& cosines,
                          double isotropy = 0) {
  // Each degree of freedom is charged a little, and so is an effect that has few, so that what is
  // idle fades away.
  constexpr double kSurcharge = 1.15;
  constexpr double kLittleFreedom = 3;
  const double full_rent = axes == 1 ? 1.2 : 1.5;
  constexpr double kLargestStep = 2;  // in the ln variance of a cosine
  const int count = 2 + static_cast<int>(axes);
  std::vector<double> shares(cosines.size());
  for (int round = 0; round < 4; ++round) {
    SmallSystem system;
    const auto observe = [&](const SpectrumShape& row, double slope, double curvature) {
      for (int i = 0; i < count; ++i) {
        for (int j = i; j < count; ++j) system[i][j] += curvature * row[i] * row[j];
        system[i][count] -= slope * row[i];
      }
    };
    double freedom = 0;
    for (std::size_t k = 0; k < cosines.size(); ++k) {
      const Witness& cosine = cosines[k];
      const double ratio = cosine.ratio(shape);
      const double total = 1 - cosine.h + ratio * cosine.h;
      const double share = shares[k] = cosine.share * ratio / total;
      const double energy = cosine.energy * ratio / (total * total);
      observe(cosine.features, kSurcharge * share - energy,
              (0.2 + cosine.h * ratio / total) * (share + energy) / 2);
      freedom += share;
    }
    const double rent = full_rent / (1 + std::pow(freedom / kLittleFreedom, 2));
    observe(cosines[0].features, rent, rent / 4);
    const double tie = isotropy / std::pow(shape[2] + shape[3] + 0.02, 2);
    observe({0, 0, 1, -1}, tie * (shape[2] - shape[3]), tie);
    for (int i = 0; i < count; ++i) {
      system[i][i] += kShapePrecision[i];
      system[i][count] -= kShapePrecision[i] * (shape[i] - kUsualShape[i]);
    }
    const SpectrumShape step = bounded_step(system, shape, count);
    double largest = kLargestStep;
    for (std::size_t k = 0; k < cosines.size(); ++k) {
      const double change = inner(step, cosines[k].features);
      // A cosine that is hardly used may fall as far as it likes.
      largest = std::max(largest, shares[k] > 0.2 ? std::abs(change) : change);
    }
    for (int i = 0; i < count; ++i) {
      shape[i] = std::max(shape[i] + step[i] * kLargestStep / largest, kLeastShape[i]);
    }
  }
  return shape;
}

// A surface that looks alike in every direction has one spectrum, with far fewer parameters than
// the three effects of a pair of axes. Their shapes move toward it as far as it is probable.
// `family` is the two axes' effects and then the pair's, whose last shape was `start`.
void unite(const std::array<std::size_t, 3>& family, const SpectrumShape& start,
           const std::vector<Witnesses>& witnesses, std::vector<CosineEffect>& effects) {
  constexpr double kIsotropy = 100;
  constexpr double kPenaltyOfThree = 12;
  constexpr double kTemperature = 1.5;
  Witnesses all = witnesses[family[2]];
  for (int j = 0; j < 2; ++j) {
    for (Witness cosine : witnesses[family[j]]) {
      std::swap(cosine.features[2], cosine.features[2 + j]);
      all.push_back(cosine);
    }
  }
  const SpectrumShape one = refit_shape(start, 2, all, kIsotropy);
  double loss = -gain_of(one, all) - kPenaltyOfThree;
  for (const std::size_t e : family) loss += gain_of(effects[e].shape, witnesses[e]);
  const double probability = 1 / (1 + simd::exp(loss / (2 * kTemperature)));
  for (int j = 0; j < 3; ++j) {
    const SpectrumShape part = j == 2 ? one : SpectrumShape{one[0], one[1], one[2 + j]};
    SpectrumShape& shape = effects[family[j]].shape;
    for (std::size_t i = 0; i < shape.size(); ++i) shape[i] += probability * (part[i] - shape[i]);
  }
}

}  // namespace

void refit_spectrum(std::vector<CosineEffect>& effects, Basis& basis,
                    const std::vector<Usage>& usage) {
  struct Pair {
    double freedom;
    std::size_t effect;
    SpectrumShape last;
  };
  std::vector<Pair> pairs;
  const std::size_t none = effects.size();
  std::vector<std::size_t> of_axis(kMaxDimensions, none);
  std::vector<Witnesses> witnesses(effects.size());
  for (std::size_t e = 0; e < effects.size(); ++e) {
    CosineEffect& effect = effects[e];
    witnesses[e].reserve(basis.starts[e + 1] - basis.starts[e]);
    double freedom = 0;
    for (int k = basis.starts[e]; k < basis.starts[e + 1]; ++k) {
      const auto [share, square, energy] = usage[k];
      const SpectrumShape row = features(basis.cosines[k]);
      witnesses[e].push_back({row, inner(effect.shape, row), share, energy,
                              std::clamp(square / (share + 1e-12), 1e-9, 1.0)});
      freedom += share;
    }
    if (effect.axes.size() == 1) of_axis[effect.axes[0]] = e;
    if (effect.axes.size() == 2 && freedom >= 1) pairs.push_back({freedom, e, effect.shape});
    effect.shape = refit_shape(effect.shape, effect.axes.size(), witnesses[e]);
  }
  // An axis goes with the strongest pair that it is in.
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const Pair& a, const Pair& b) { return a.freedom > b.freedom; });
  for (const Pair& pair : pairs) {
    std::size_t& a = of_axis[effects[pair.effect].axes[0]];
    std::size_t& b = of_axis[effects[pair.effect].axes[1]];
    if (a == none || b == none) continue;
    unite({a, b, pair.effect}, pair.last, witnesses, effects);
    a = b = none;
  }
  for (std::size_t e = 0; e < effects.size(); ++e) {
    double* variance = &basis.variance[basis.starts[e]];
    for (const Witness& cosine : witnesses[e]) {
      *variance++ = simd::exp(inner(effects[e].shape, cosine.features));
    }
  }
}

// MacKay's update, under the Cauchy law as a mixture of normals: v = (τ² + slope²) / (1 + share),
// and 1 / τ² is about the mean of 1 / v. The share and the slope follow v as if the other terms
// stood still.
void SlopePrior::refit(Span<const Usage> usage, double resolution) {
  // Slopes that the noise hides must still widen the band.
  constexpr double kLeastFreedom = 3;
  const auto count = static_cast<double>(usage.size());
  const std::vector<double> before = variances_;
  for (int round = 0; round < 3; ++round) {
    double precision = 0;
    for (std::size_t k = 0; k < usage.size(); ++k) {
      const double ratio = variances_[k] / before[k];
      const double growth = ratio / (1 + (ratio - 1) * usage[k].share);
      const double square = usage[k].energy * before[k] * growth * growth;
      variances_[k] = (scale_square_ + square) / (1 + usage[k].share * growth);
      precision += 1 / variances_[k];
    }
    scale_square_ = std::max((count + 0.5) / precision, kLeastFreedom * resolution / count);
  }
}

}  // namespace locbayes::scattered
