#include "smooth/grid/spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/grid/stages/wiener.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {
namespace {

// A cosine of a shorter patch is a blend of those near its frequency.
double share_of(Offset frequency, Offset short_frequency, Offset side) {
  const auto ratio = static_cast<double>(kPatchSide) / side;
  const double share = std::max(1 - std::abs(frequency - short_frequency * ratio) / ratio, 0.0);
  return frequency == 0 ? share / 2 : share;
}

// Σ b_s b_t ρ(s - t) for the cosine b, where ρ falls a little more slowly than a Gaussian
double power_between_slices(double correlation, Offset frequency, Offset side) {
  const std::vector<float> basis = cosines(side);
  double power = 0;
  for (Offset s = 0; s < side; ++s) {
    for (Offset t = 0; t < side; ++t) {
      power += basis[frequency * side + s] * basis[frequency * side + t] *
               std::pow(correlation, std::pow(std::abs(s - t), 1.8));
    }
  }
  return power;
}

}  // namespace

std::vector<float> Spectrum::on_patch(const MultiIndex& sides) const {
  const auto [down, across] = plane;
  const MultiIndex backward(sides.rbegin(), sides.rend());
  std::vector<float> powers;
  for (Offset k = 0; k < cells_in(sides); ++k) {
    MultiIndex frequencies = cell_at(k, backward);
    std::reverse(frequencies.begin(), frequencies.end());
    double sum = 0;
    double shares = 0;
    for (Offset i = 0; i < kPatchSide * kPatchSide; ++i) {
      const double share = share_of(i / kPatchSide, frequencies[down], sides[down]) *
                           share_of(i % kPatchSide, frequencies[across], sides[across]);
      sum += share * power[i];
      shares += share;
    }
    const std::size_t third = 3 - down - across;
    if (sides.size() == 3)
      sum *= power_between_slices(between_slices, frequencies[third], sides[third]);
    powers.push_back(static_cast<float>(sum / shares));
  }
  return powers;
}

// Σ over the cosines b of their power times b(first cell) b(second cell)
double Spectrum::between(const std::array<Offset, 2>& a, const std::array<Offset, 2>& b) const {
  static const std::vector<float> kBasis = cosines(kPatchSide);
  const auto product = [&](Offset frequency, std::size_t axis) {
    const float* middle = &kBasis[frequency * kPatchSide + kPatchSide / 2 - 1];
    return middle[a[axis]] * middle[b[axis]];
  };
  double sum = 0;
  for (Offset i = 0; i < kPatchSide * kPatchSide; ++i)
    sum += power[i] * product(i / kPatchSide, 0) * product(i % kPatchSide, 1);
  return sum;
}

// The cosines are the eigenvectors of the sum of squared steps, with the values 2 - 2 cos(π k / n).
double Spectrum::correlation() const {
  std::array<double, 2> steps{};
  for (Offset i = 0; i < kPatchSide * kPatchSide; ++i) {
    const Offset row = i / kPatchSide;
    steps[0] += power[i] * (1 - std::cos(kPi * row / kPatchSide));
    steps[1] += power[i] * (1 - std::cos(kPi * (i % kPatchSide) / kPatchSide));
  }
  const double in_plane = 1 - std::min(steps[0], steps[1]) / (kPatchSide * (kPatchSide - 1));
  return std::max(in_plane, between_slices);
}

}  // namespace locbayes::grid
