#include "noise/law.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "locbayes/methods.hpp"
#include "noise/registry.hpp"

namespace locbayes {

// With g = ln f, the likelihood 1/f on f ≥ y is exp(-g) on g ≥ ln y.
std::optional<Edge> Law::edge() const {
  const Likelihood form = likelihood();
  if (form == Likelihood::kCeiling) return Edge{-1, 1, false, Link::kLog, lowest_reading()};
  if (form != Likelihood::kBand && form != Likelihood::kEdge) return std::nullopt;
  return Edge{side(), rough_scale(), scale_is_estimated(), Link::kIdentity, -kInfinity};
}

void Law::linearise(const Batch& batch, Span<double> response, Span<double> precision) const {
  const Variance variance_at = variance();
  const Range inner = inner_range();
  for (std::size_t i = 0; i < batch.size(); ++i) {
    response[i] = batch.y[i];
    precision[i] =
        1 / variance_at(simd::clamp(batch.f[i], inner.low, inner.high), batch.weight_at(i));
  }
}

std::unique_ptr<Law> Law::settled(const Sample& sample) const {
  return make_law(parameters(), sample);
}

// E Z^(1/m) = exp(-(m - 1) u² / 2m²σ²) for Gaussian noise, and for small u under any regular law.
double Law::separation(double m, double /*bound*/) const {
  return (m - 1) / (2 * m * m * largest_scale() * largest_scale());
}

// m widens a posterior that is close to normal by √m, and leaves the estimate alone.
double Law::calibrated_rho(int degree, double m) const {
  constexpr std::array<double, kMaxDegree + 1> kNearNormal{1.49, 1.39, 1.46, 1.39, 1.45, 1.40};
  constexpr std::array<double, kMaxDegree + 1> kOneSided{3.07, 2.11, 2.00, 1.96, 2.58, 1.81};
  return side() == 0 ? kNearNormal[degree] / std::sqrt(m) : kOneSided[degree];
}

double half_of_least_positive(const Sample& sample) {
  double least = sample.lowest_y > 0 ? sample.lowest_y : sample.highest_y;
  if (sample.lowest_y == 0) {
    for (const double y : sample.y) least = y > 0 ? std::min(least, y) : least;
  }
  return std::max(least / 2, 0x1p-200);
}

}  // namespace locbayes
