// The basis of the backdrop: products of cosines along up to three axes.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "methods/scattered/space.hpp"

namespace locbayes::scattered {

constexpr int kMostFactors = 3;

/// The share of half a period of the slowest cosine that the cube takes up. The rest leaves the
/// surface free to slope at its edges.
constexpr double kWaveShare = 0.75;

/// ∏ cos(frequency θ(axis)). A factor that is not in use has the frequency 0.
struct Wave {
  std::array<std::uint8_t, kMostFactors> axis{};
  std::array<std::uint8_t, kMostFactors> frequency{};
};
using Waves = std::vector<Wave>;

/// Weighted products of waves and of y, summed over points. Its arguments must outlive it.
class WaveProducts {
 public:
  /// No wave will have a frequency above `top`. `weight` and `y` are padded with zeros.
  WaveProducts(const Cloud& cloud, const double* weight, const double* y, int top, int threads);

  /// The upper triangle of the products of the waves and, after them, of y.
  Matrix operator()(const Waves& waves) const;

 private:
  const Cloud& cloud_;
  const double* weight_;
  const double* y_;
  int top_;
  int threads_;
  Matrix
      plane_;  // with two axes: the sums of w cos jθ₀ cos kθ₁, and below them of the same times y
};

/// Σ coefficient · wave, where the coefficients have a normal law.
class WaveSum {
 public:
  WaveSum() = default;
  /// Without a `covariance`, only values can be asked for.
  WaveSum(int axes, Waves waves, std::vector<double> mean, const Matrix* covariance);

  /// Writes padded rows. `variance` may be null.
  void evaluate(const Cloud& cloud, double* value, double* variance, int threads) const;

 private:
  // Σ factors[j][k] a[j] b[k]. With two axes a and b are their cosines, and otherwise both are the
  // waves, with the factors in a triangle.
  struct Form {
    Matrix factors;
    std::array<int, 2> sides{};

    void evaluate(ConstRows a, ConstRows b, std::size_t length, Rows four, double* out) const;
  };

  Waves waves_;
  std::vector<double> mean_;
  Form plane_mean_;
  Form variance_;
};

}  // namespace locbayes::scattered
