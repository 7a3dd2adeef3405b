#include "fit/smooth_process.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/random.hpp"

namespace locbayes {
namespace {

// K(t) = (1 - a t²) exp(-t² / 2). A smoother's errors have negative lobes like these, and without
// them the error of an area would be overstated.
double kernel(double u) {
  constexpr double kLobe = 0.5;
  // 1 / sd(Z′)² = ∫ K² / ∫ K′² = (1 - a + 3a² / 4) / (1 / 2 + a / 2 + 7a² / 8)
  constexpr double kStretch =
      (1 - kLobe + 0.75 * kLobe * kLobe) / (0.5 + 0.5 * kLobe + 0.875 * kLobe * kLobe);
  const double square = kStretch * u * u;
  return (1 - kLobe * square) * std::exp(-square / 2);
}

}  // namespace

SmoothProcess::SmoothProcess(Values u) : stencils_(u.size()) {
  constexpr double kSpacing = 0.75;
  static_assert(kTaps * kSpacing <= kRange);
  for (std::size_t i = 0; i < u.size(); ++i) {
    const auto first = static_cast<std::uint64_t>(u[i] / kSpacing);
    for (std::uint64_t site = sites_.empty() ? first : std::max(first, sites_.back() + 1);
         site < first + kTaps; ++site) {
      sites_.push_back(site);
    }
    auto& [start, weight] = stencils_[i];
    start = sites_.size() - (sites_.back() + 1 - first);
    for (std::size_t k = 0; k < kTaps; ++k)
      weight[k] = kernel(u[i] - kSpacing * (static_cast<double>(first + k + 1) - kTaps / 2.0));
    const double norm =
        std::sqrt(std::inner_product(weight.begin(), weight.end(), weight.begin(), 0.0));
    for (double& tap : weight) tap /= norm;
  }
}

void SmoothProcess::read(std::uint64_t seed, std::uint64_t path, Span<double> z) const {
  const std::uint64_t stream = mix(mix(seed, 0), path);
  std::vector<double> noise(sites_.size());
  for (std::size_t j = 0; j < noise.size(); ++j) noise[j] = normal_at(stream, sites_[j]);
  for (std::size_t i = 0; i < stencils_.size(); ++i) {
    const auto& [first, weight] = stencils_[i];
    z[i] = std::inner_product(weight.begin(), weight.end(), &noise[first], 0.0);
  }
}

}  // namespace locbayes
