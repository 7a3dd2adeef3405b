#include "posterior/cloud.hpp"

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

// offset + scale (functional · node). A cloud has as many dimensions as coefficients, or one fewer.
template <int kDimensions>
LOCBAYES_INLINE Plane<kDimensions> plane_of(const Coefficients& functional, double scale,
                                            double offset, const Cloud::Point& origin,
                                            const Cloud::Axes& axes) {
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
                                                 const Cloud::Point& origin,
                                                 const Cloud::Axes& axes,
                                                 const Coefficients& functional, double offset,
                                                 double* values) {
  const auto plane = plane_of<kDimensions>(functional, 1, offset, origin, axes);
#pragma omp simd
  for (int k = 0; k < count; ++k) values[k] = plane.at(nodes, count, k);
}

// Folds the excesses at each node. A block of nodes stays in registers over a batch of planes.
template <int kDimensions, bool kProduct>
LOCBAYES_VECTORISED_TEMPLATE void fold_nodes(const double* nodes, int count,
                                             const Cloud::Point& origin, const Cloud::Axes& axes,
                                             const HalfSpaces& constraints, int first, int last,
                                             double* values) {
  constexpr int kWidth = kDimensions == 0 ? 1 : Lattice::kBlock;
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

// ln (1 + z), to within z⁹/9
LOCBAYES_INLINE double log_near_one(double z) {
  const double z2 = z * z;
  const double low = (1 - z * (1.0 / 2)) + z2 * (1.0 / 3 - z * (1.0 / 4));
  const double high = (1.0 / 5 - z * (1.0 / 6)) + z2 * (1.0 / 7 - z * (1.0 / 8));
  return z * (low + z2 * z2 * high);
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void add_series(const double* nodes, int count,
                                             Plane<kDimensions> plane, double weight,
                                             double* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) sums[k] += weight * log_near_one(plane.at(nodes, count, k) - 1);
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
                                 Cloud::Point& mean, Cloud::Axes& covariance) {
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

// Student's law with 2 degrees of freedom, centred as near `peak` as the limits allow and cut to
// them. With x = v / spread, it is uniform in s = x / √(1 + x²). The roots are much quicker in
// single precision.
LOCBAYES_VECTORISED void place_between(int count, const double* share, const double* low,
                                       const double* high, double peak, double least_spread,
                                       double* node, double* volume) {
  constexpr int kBlock = Lattice::kBlock;
  const double* across = share + count;
  const double* tail = across + count;
  for (int start = 0; start < count; start += kBlock) {
    alignas(64) double spread[kBlock], centre[kBlock];
    alignas(64) float below[kBlock], above[kBlock], unit[kBlock], x[kBlock], slope[kBlock];
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      spread[k] = least_spread * simd::max(tail[start + k], 1.0);
      centre[k] = simd::min(simd::max(peak, low[start + k]), high[start + k]);
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      below[k] = static_cast<float>(low[start + k] - centre[k]);
      above[k] = static_cast<float>(high[start + k] - centre[k]);
      unit[k] = static_cast<float>(spread[k]);
      x[k] = static_cast<float>(share[start + k]);
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      below[k] = simd::max(below[k] / unit[k], -1e9F);
      above[k] = simd::min(above[k] / unit[k], 1e9F);
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      const float least = simd::min(below[k], 0.0F);
      const float from = least / std::sqrt(1 + least * least);
      const float length = above[k] / std::sqrt(1 + above[k] * above[k]) - from;
      const float s = from + x[k] * length;
      const float stretch = 1 / std::sqrt(1 - s * s);
      x[k] = s * stretch;
      slope[k] = length * stretch * stretch * stretch;
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      node[start + k] = centre[k] + spread[k] * x[k];
      volume[start + k] = across[start + k] * spread[k] * slope[k];
    }
  }
}

}  // namespace

void Cloud::start(int size, int dimensions, const Coefficients& origin,
                  const CoefficientMatrix& axes) {
  size_ = size;
  dimensions_ = dimensions;
  std::copy(origin.begin(), origin.end(), origin_.begin());
  for (int j = 0; j < dimensions; ++j) std::copy(axes[j].begin(), axes[j].end(), axes_[j].begin());
}

void Cloud::start_fibred(int size, const Point& origin, const Axes& axes, bool heavy_tailed) {
  fibred_ = true;
  heavy_tailed_ = heavy_tailed;
  size_ = dimensions_ = size;
  origin_ = origin;
  axes_ = axes;
}

void Cloud::confine(const double* low, const double* high, double peak, double spread) {
  const std::ptrdiff_t last = std::ptrdiff_t{dimensions_ - 1} * count_;
  Copy& copy = copies_[static_cast<int>(grade_)];
  place_between(count_, copy.pattern + last, low, high, peak, std::clamp(spread, 1e-20, 1e20),
                &copy.nodes[last], &copy.nodes[last + count_]);
}

void Cloud::evaluate(const Coefficients& functional, double offset, Buffer<double>& values) const {
  values.resize(count_);
  with_constant<0, kMaxCoefficients>(dimensions_, [&](auto known) {
    evaluate_nodes<known()>(lattice_, count_, origin_, axes_, functional, offset, values.data());
  });
}

template <bool kProduct>
void Cloud::fold(const HalfSpaces& constraints, int first, int last, Buffer<double>& values) const {
  values.resize(count_);
  with_constant<0, kMaxCoefficients>(dimensions_, [&](auto known) {
    fold_nodes<known(), kProduct>(lattice_, count_, origin_, axes_, constraints, first, last,
                                  values.data());
  });
}

void Cloud::greatest_excess(const HalfSpaces& constraints, Buffer<double>& values) const {
  fold<false>(constraints, 0, constraints.size(), values);
}

void Cloud::excess_product(const HalfSpaces& constraints, int first, int last,
                           Buffer<double>& values) const {
  fold<true>(constraints, first, last, values);
}

bool Cloud::add_log_near_one(const Coefficients& functional, double scale, double weight,
                             double* sums) const {
  return with_constant<0, kMaxCoefficients>(dimensions_, [&](auto known) {
    const auto plane = plane_of<known()>(functional, scale, 0, origin_, axes_);
    // The most that it departs from 1 within 4 sd, and at the furthest node.
    double slope = 0;
    for (int j = 1; j <= known(); ++j) slope += std::abs(plane.terms[j]);
    const double offset = std::abs(plane.terms[0] - 1);
    if (offset + 4 * slope > 0.15 || offset - lattice_[0] * slope > 0.6) return false;
    add_series<known()>(lattice_, count_, plane, weight, sums);
    return true;
  });
}

void Cloud::choose_lattice(Grade grade) {
  grade_ = grade;
  const Lattice lattice = lattice_at(grade);
  count_ = lattice.count;
  mass_.resize(count_);
  Copy& copy = copies_[static_cast<int>(grade)];
  if (fibred_ && copy.pattern != lattice.nodes) {
    copy.pattern = lattice.nodes;
    copy.nodes.resize(std::size_t{1} * (dimensions_ + 1) * count_);
    std::copy_n(copy.pattern, (dimensions_ - 1) * count_, copy.nodes.data());
  }
  lattice_ = fibred_ ? copy.nodes.data() : lattice.nodes;
}

bool Cloud::take_moments() {
  effective_ = normalise(count_, lattice_ + std::ptrdiff_t{dimensions_} * count_, mass_.data());
  // A large cloud with so many nodes at work fits well enough.
  const bool fits =
      fibred_ && grade_ != Grade::kPilot && effective_ > std::min(0.15 * count_, 1500.0);
  if (effective_ > 0 && !fits) {
    moments(lattice_, dimensions_, count_, mass_.data(), mean_, factor_);
  } else {
    mean_ = {};
    factor_ = {};
    for (int i = 0; i < dimensions_ && fits; ++i) factor_[i][i] = 1;
    if (fits) return true;
  }
  // A fibred cloud starts with about the right shape, which few nodes would only blur.
  if (fibred_ && effective_ > 0) {
    const double trust = effective_ / (effective_ + 6 * dimensions_);
    double variance = 0;
    for (int i = 0; i < dimensions_; ++i) variance += factor_[i][i] / dimensions_;
    for (int i = 0; i < dimensions_; ++i) {
      for (int j = 0; j <= i; ++j) factor_[i][j] *= trust;
      factor_[i][i] += (1 - trust) * variance;
    }
  }
  // Few nodes say little of the spread. They lean to a smaller cloud if they are near its centre,
  // and to a larger one if the density lies beyond its edge.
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

double Cloud::misfit() const {
  double worst = 1;
  for (int i = 0; i < dimensions_; ++i) {
    worst = std::max({worst, factor_[i][i], 1 / factor_[i][i], 1 + std::abs(mean_[i])});
    for (int j = 0; j < i; ++j) worst = std::max(worst, 1 + std::abs(factor_[i][j]));
  }
  return worst;
}

// v = mean + factor v′ gives the new origin and axes.
void Cloud::adapt() {
  for (int j = 0; j < dimensions_; ++j) {
    for (int p = 0; p < size_; ++p) {
      origin_[p] += mean_[j] * axes_[j][p];
      axes_[j][p] *= factor_[j][j];
      for (int i = j + 1; i < dimensions_; ++i) axes_[j][p] += factor_[i][j] * axes_[i][p];
    }
  }
}

}  // namespace locbayes
