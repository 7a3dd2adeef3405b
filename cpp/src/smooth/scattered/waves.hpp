// The terms of the backdrop: waves, which are products of cosines along up to three axes, and after
// them the cloud's coordinates.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "smooth/scattered/space.hpp"

namespace locbayes::scattered {

constexpr int kMostFactors = 3;

/// An axis's angle θ has cos θ = rate x - bend x³. It turns at a nearly even rate, and stops short
/// of 0 and π, which leaves the surface free to slope at its edges.
constexpr double kWaveRate = 1.06;
constexpr double kWaveBend = 0.17;

/// ∏ cos(frequency θ(axis)). A factor that is not in use has the frequency 0.
struct Wave {
  std::array<std::uint8_t, kMostFactors> axis{};
  std::array<std::uint8_t, kMostFactors> frequency{};
};
using Waves = std::vector<Wave>;

/// Weighted products of the terms and of y, summed over points. Its arguments must outlive it.
class WaveProducts {
 public:
  /// No wave will have a frequency above `top`. `weight` and `y` are padded with zeros.
  WaveProducts(const Cloud& cloud, const double* weight, const double* y, int top, int threads);

  /// The upper triangle of the products of the terms and, after them, of y.
  Matrix operator()(const Waves& waves) const;

 private:
  const Cloud& cloud_;
  const double* weight_;
  const double* y_;
  int top_;
  int threads_;
  // With two axes: the sums of w cos jθ₀ cos kθ₁, then the same times each coordinate and times y,
  // and last the products of these others among themselves
  Matrix plane_;
};

/// Σ coefficient · term, where the coefficients have a normal law.
class WaveSum {
 public:
  WaveSum() = default;
  /// Without a `covariance`, only values can be asked for.
  WaveSum(int axes, Waves waves, std::vector<double> mean, const Matrix* covariance);

  /// Writes padded rows. `variance` may be null.
  void evaluate(const Cloud& cloud, double* value, double* variance, int threads) const;

 private:
  // Σ factors[j][k] a[j] b[k]. Either a and b are the cosines along the two axes of a plane, or
  // both are terms, with the factors in a triangle.
  struct Form {
    Matrix factors;
    std::array<int, 2> sides{};

    void add(ConstRows a, ConstRows b, std::size_t length, Rows four, double* out) const;
  };

  Waves waves_;
  std::vector<double> mean_;
  Form variance_;
  // With two axes `variance_` is that of the coordinates' part alone, and these make up the rest.
  Form plane_mean_;
  Form among_waves_;
  std::vector<Form> with_coordinate_;
};

}  // namespace locbayes::scattered
