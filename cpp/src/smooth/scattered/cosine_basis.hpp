// The terms of the process: cosines, which are products of cosines along up to three axes, and
// after them the points' coordinates.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "smooth/scattered/space.hpp"

namespace locbayes::scattered {

constexpr int kMostFactors = 3;

/// An axis's angle θ has cos θ = rate x - cubic x³. It turns at a nearly even rate, and stops short
/// of 0 and π, which leaves the surface free to slope at its edges.
constexpr double kCosineRate = 1.06;
constexpr double kCosineCubic = 0.17;

/// ∏ cos(frequency θ(axis)). A factor that is not in use has the frequency 0.
struct Cosine {
  std::array<std::uint8_t, kMostFactors> axis{};
  std::array<std::uint8_t, kMostFactors> frequency{};
};
using Cosines = std::vector<Cosine>;

/// Weighted products of the terms and of y, summed over points. Its arguments must outlive it.
class CosineProducts {
 public:
  /// No cosine will have a frequency above `top`. `weight` and `y` are padded with zeros.
  CosineProducts(const PointSet& locations, const double* weight, const double* y, int top,
                 int threads);

  /// The upper triangle of the products of the terms and, after them, of y.
  Matrix operator()(const Cosines& cosines) const;

 private:
  const PointSet& locations_;
  const double* weight_;
  const double* y_;
  int top_;
  int threads_;
  // With two axes: the sums of w cos jθ₀ cos kθ₁, then the same times each coordinate and times y,
  // and last the products of these others among themselves
  Matrix plane_;
};

/// Σ coefficient · term, where the coefficients have a normal law.
class CosineSum {
 public:
  CosineSum() = default;
  /// Without a `covariance`, only values can be asked for.
  CosineSum(int axes, Cosines cosines, std::vector<double> mean, const Matrix* covariance);

  /// Writes padded rows. `variance` may be null.
  void evaluate(const PointSet& locations, double* value, double* variance, int threads) const;

 private:
  // Σ factors[j][k] a[j] b[k]. Either a and b are the cosines along the two axes of a plane, or
  // both are terms, with the factors in a triangle.
  struct BilinearForm {
    Matrix factors;
    std::array<int, 2> sides{};

    void add(ConstRows a, ConstRows b, std::size_t length, Rows four, double* out) const;
  };

  Cosines cosines_;
  std::vector<double> mean_;
  BilinearForm variance_;
  // With two axes `variance_` is that of the coordinates' part alone, and these make up the rest.
  BilinearForm plane_mean_;
  BilinearForm among_cosines_;
  std::vector<BilinearForm> with_coordinate_;
};

}  // namespace locbayes::scattered
