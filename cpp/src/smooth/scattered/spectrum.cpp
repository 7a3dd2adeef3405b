#include "smooth/scattered/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

struct Candidate {
  Cosine cosine;
  double log_variance;
  std::size_t effect;
};

void add_candidates(const CosineEffect& effect, std::size_t index, const Room& room,
                    std::vector<Candidate>& candidates) {
  constexpr std::array<int, kMostFactors> kTopOfOrder{255, 48, 12};
  const double least = std::log(room.least_variance);
  Cosine cosine;
  std::array<int, kMostFactors> low{};
  std::array<int, kMostFactors> high{};
  for (std::size_t j = 0; j < effect.axes.size(); ++j) {
    cosine.axis[j] = static_cast<std::uint8_t>(effect.axes[j]);
    low[j] = 1;
    high[j] = std::min(room.top[effect.axes[j]], kTopOfOrder[effect.axes.size() - 1]);
  }
  // The variance falls as any frequency rises, so a run ends at its first cosine that is too weak.
  const auto add = [&](int a, int b, int c) {
    cosine.frequency = {static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b),
                        static_cast<std::uint8_t>(c)};
    const double log_variance = inner(effect.shape, features(cosine));
    if (log_variance > least) candidates.push_back({cosine, log_variance, index});
    return log_variance > least;
  };
  for (int a = low[0]; a <= high[0]; ++a) {
    for (int b = low[1]; b <= high[1]; ++b) {
      int c = low[2];
      while (c <= high[2] && add(a, b, c)) ++c;
      if (c > low[2]) continue;
      if (b == low[1]) return;
      break;
    }
  }
}

}  // namespace

SpectrumShape features(const Cosine& cosine) {
  SpectrumShape result{1};
  double square = 0;
  for (int j = 0; j < kMostFactors; ++j) {
    const double k = cosine.frequency[j];
    square += k * k;
    result[2 + j] = -k * k;
  }
  result[1] = -simd::log(square) / 2;
  return result;
}

// An axis alone starts with a flat spectrum, or it could fade away before a fast ripple showed.
CosineEffect::CosineEffect(std::vector<int> effect_axes, double variance)
    : axes(std::move(effect_axes)), shape{std::log(variance), axes.size() == 1 ? 1.0 : 3.0} {
  constexpr double kFirstDecay = 0.005;
  std::fill_n(&shape[2], axes.size(), kFirstDecay);
}

Basis choose_basis(std::vector<CosineEffect>& effects, const Room& room) {
  std::vector<Candidate> candidates;
  for (std::size_t e = 0; e < effects.size(); ++e) add_candidates(effects[e], e, room, candidates);
  double least = -kInfinity;
  if (candidates.size() >= static_cast<std::size_t>(room.cosines)) {
    std::vector<double> sizes;
    sizes.reserve(candidates.size());
    for (const Candidate& candidate : candidates) sizes.push_back(candidate.log_variance);
    std::nth_element(sizes.begin(), sizes.begin() + room.cosines - 1, sizes.end(), std::greater{});
    least =
        sizes[room.cosines - 1] + 1e-7;  // cosines of one variance go together, however it rounds
  }
  Basis basis{{Cosine{}}, {kInfinity}, {}};
  std::vector<CosineEffect> kept;
  std::size_t current = effects.size();
  for (const Candidate& candidate : candidates) {
    if (candidate.log_variance <= least) continue;
    if (candidate.effect != current) {
      current = candidate.effect;
      kept.push_back(effects[current]);
      basis.starts.push_back(static_cast<int>(basis.cosines.size()));
    }
    basis.cosines.push_back(candidate.cosine);
    basis.variance.push_back(std::exp(candidate.log_variance));
  }
  basis.starts.push_back(static_cast<int>(basis.cosines.size()));
  effects = std::move(kept);
  return basis;
}

}  // namespace locbayes::scattered
