#include "local/posterior/edge/quadrature_nodes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/dispatch.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

// An affine function of a node's coordinates v: plane[0] + Σ plane[j + 1] v_j.
template <int kDimensions>
struct Plane {
  double terms[kDimensions + 1];

  LOCBAYES_INLINE double at(const double* nodes, int count, int k) const {
    double value = terms[0];
    LOCBAYES_UNROLL
    for (int j = 0; j < kDimensions; ++j) value += terms[j + 1] * nodes[j * count + k];
    return value;
  }
};

// offset + scale (functional · node). There is one dimension fewer than coefficients.
template <int kDimensions>
LOCBAYES_INLINE Plane<kDimensions> plane_of(const Coefficients& functional, double scale,
                                            double offset, const Coefficients& origin,
                                            const CoefficientMatrix& axes) {
  Plane<kDimensions> plane;
  LOCBAYES_UNROLL
  for (int j = 0; j <= kDimensions; ++j) {
    const double* point = j == 0 ? origin.data() : axes[j - 1].data();
    plane.terms[j] =
        scale * std::inner_product(point, point + kDimensions + 1, functional.data(), 0.0);
  }
  plane.terms[0] += offset;
  return plane;
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void evaluate_nodes(const double* nodes, int count,
                                                 const Coefficients& origin,
                                                 const CoefficientMatrix& axes,
                                                 const Coefficients& functional, double offset,
                                                 double* values) {
  const auto plane = plane_of<kDimensions>(functional, 1, offset, origin, axes);
#pragma omp simd
  for (int k = 0; k < count; ++k) values[k] = plane.at(nodes, count, k);
}

// Folds the excesses at each node. A block of nodes stays in registers over a batch of planes.
template <int kDimensions, bool kProduct>
LOCBAYES_VECTORISED_TEMPLATE void fold_nodes(const double* nodes, int count,
                                             const Coefficients& origin,
                                             const CoefficientMatrix& axes,
                                             const HalfSpaces& constraints, int first, int last,
                                             double* values) {
  constexpr int kWidth = kDimensions == 0 ? 1 : KorobovLattice::kBlock;
  constexpr int kBatch = 64;
  for (int k = 0; k < count; ++k) values[k] = kProduct ? 1 : -kInfinity;
  for (; first < last; first += kBatch) {
    const int batch = simd::min(kBatch, last - first);
    Plane<kDimensions> planes[kBatch];
    for (int c = 0; c < batch; ++c) {
      planes[c] = plane_of<kDimensions>(constraints.normal(first + c), -1,
                                        constraints.bound(first + c), origin, axes);
    }
    for (int start = 0; start < count; start += kWidth) {
      double folded[kWidth];
#pragma omp simd
      for (int k = 0; k < kWidth; ++k) folded[k] = values[start + k];
      for (int c = 0; c < batch; ++c) {
#pragma omp simd
        for (int k = 0; k < kWidth; ++k) {
          const double value = planes[c].at(nodes + start, count, k);
          folded[k] = kProduct ? folded[k] * simd::max(value, 0.0) : simd::max(folded[k], value);
        }
      }
#pragma omp simd
      for (int k = 0; k < kWidth; ++k) values[start + k] = folded[k];
    }
  }
}

// Turns densities into shares, and returns the effective number of nodes, or 0 with no mass.
LOCBAYES_VECTORISED double normalise(int count, const double* volume, double* mass) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int k = 0; k < count; ++k) total += mass[k] *= volume[k];
  if (!(total > 1e-300 && total < kInfinity)) return 0;
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (int k = 0; k < count; ++k) {
    mass[k] *= 1 / total;
    squares += mass[k] * mass[k];
  }
  return 1 / squares;
}

LOCBAYES_VECTORISED void moments(const double* nodes, int dimensions, int count, const double* mass,
                                 Coefficients& mean, CoefficientMatrix& covariance) {
  for (int i = 0; i < dimensions; ++i) {
    const double* a = nodes + static_cast<std::ptrdiff_t>(i) * count;
    for (int j = 0; j <= i; ++j) {
      const double* b = nodes + static_cast<std::ptrdiff_t>(j) * count;
      double first = 0;
      double second = 0;
#pragma omp simd reduction(+ : first, second)
      for (int k = 0; k < count; ++k) {
        first += mass[k] * a[k];
        second += mass[k] * a[k] * b[k];
      }
      mean[i] = first;
      covariance[i][j] = second - first * mean[j];
    }
  }
}

}  // namespace

void QuadratureNodes::start(int size, const Coefficients& origin, const CoefficientMatrix& axes) {
  size_ = size;
  dimensions_ = size - 1;
  origin_ = origin;
  axes_ = axes;
}

void QuadratureNodes::evaluate(const Coefficients& functional, double offset,
                               Buffer<double>& values) const {
  values.resize(count_);
  with_constant<0, kMaxDegree>(dimensions_, [&](auto known) {
    evaluate_nodes<known()>(lattice_, count_, origin_, axes_, functional, offset, values.data());
  });
}

template <bool kProduct>
void QuadratureNodes::fold(const HalfSpaces& constraints, int first, int last,
                           Buffer<double>& values) const {
  values.resize(count_);
  with_constant<0, kMaxDegree>(dimensions_, [&](auto known) {
    fold_nodes<known(), kProduct>(lattice_, count_, origin_, axes_, constraints, first, last,
                                  values.data());
  });
}

void QuadratureNodes::greatest_excess(const HalfSpaces& constraints, Buffer<double>& values) const {
  fold<false>(constraints, 0, constraints.size(), values);
}

void QuadratureNodes::excess_product(const HalfSpaces& constraints, int first, int last,
                                     Buffer<double>& values) const {
  fold<true>(constraints, first, last, values);
}

void QuadratureNodes::choose_lattice(LatticeGrade grade) {
  grade_ = grade;
  const KorobovLattice lattice = KorobovLattice::of(dimensions_, grade);
  count_ = lattice.count;
  lattice_ = lattice.nodes;
  mass_.resize(count_);
}

bool QuadratureNodes::take_moments() {
  effective_ = normalise(count_, lattice_ + std::ptrdiff_t{dimensions_} * count_, mass_.data());
  mean_ = {};
  factor_ = {};
  if (effective_ > 0) moments(lattice_, dimensions_, count_, mass_.data(), mean_, factor_);
  // Few nodes say little of the spread. They lean to a smaller quadrature if they are near its
  // centre, and to a larger one if the density lies beyond its edge.
  const double lean = dimensions_ / (dimensions_ + 2 * effective_);
  const double off_centre =
      std::inner_product(mean_.data(), mean_.data() + dimensions_, mean_.data(), 0.0);
  const double fallback = effective_ > 0 ? 0.25 + off_centre / 8 : 0.02;
  for (int i = 0; i < dimensions_; ++i) {
    for (int j = 0; j <= i; ++j) {
      double entry = (1 - lean) * factor_[i][j] + (i == j ? lean * fallback : 0);
      for (int k = 0; k < j; ++k) entry -= factor_[i][k] * factor_[j][k];
      factor_[i][j] = i == j ? std::sqrt(entry) : entry / factor_[j][j];
    }
  }
  return effective_ > 0;
}

double QuadratureNodes::misfit() const {
  double worst = 1;
  for (int i = 0; i < dimensions_; ++i) {
    worst = std::max({worst, factor_[i][i], 1 / factor_[i][i], 1 + std::abs(mean_[i])});
    for (int j = 0; j < i; ++j) worst = std::max(worst, 1 + std::abs(factor_[i][j]));
  }
  return worst;
}

// v = mean + factor v′ gives the new origin and axes.
void QuadratureNodes::adapt() {
  for (int j = 0; j < dimensions_; ++j) {
    for (int p = 0; p < size_; ++p) {
      origin_[p] += mean_[j] * axes_[j][p];
      axes_[j][p] *= factor_[j][j];
      for (int i = j + 1; i < dimensions_; ++i) axes_[j][p] += factor_[i][j] * axes_[i][p];
    }
  }
}

}  // namespace locbayes
