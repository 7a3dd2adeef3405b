#include "posterior/general/node_loops.hpp"

#include <algorithm>

#include "support/dispatch.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr int kBlock = Lattice::kBlock;

// Some nodes, which stay in registers while the planes pass.
template <int kDimensions, class Real>
struct NodeBlock {
  alignas(64) Real v[kDimensions + 1][kBlock];

  LOCBAYES_INLINE NodeBlock(const double* nodes, std::ptrdiff_t count) {
    for (int j = 0; j < kDimensions; ++j) {
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) v[j][k] = static_cast<Real>(nodes[j * count + k]);
    }
  }
  LOCBAYES_INLINE Real at(const Real* plane, int k) const {
    Real value = plane[0];
#pragma GCC unroll 16
    for (int j = 0; j < kDimensions; ++j) value += plane[j + 1] * v[j][k];
    return value;
  }
};

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void each_plane(const Planes& planes, int first, int last,
                                             const double* nodes, int count, int used,
                                             double* result) {
  for (int start = 0; start < used; start += kBlock) {
    const NodeBlock<kDimensions, double> block(nodes + start, count);
    double* values = result + start;
    for (int i = first; i < last; ++i, values += used) {
      double plane[kDimensions + 1];
#pragma GCC unroll 16
      for (int j = 0; j <= kDimensions; ++j) plane[j] = planes[j][i];
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) values[k] = block.at(plane, k);
    }
  }
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void add_form(const QuadraticForm& form, const double* nodes,
                                           int count, double* sums) {
  double slope[kDimensions], bend[kDimensions][kDimensions];
  for (int i = 0; i < kDimensions; ++i) {
    slope[i] = form.slope[i];
    for (int j = 0; j <= i; ++j) {
      bend[i][j] = form.curvature[QuadraticForm::entry(i, j)] * (i == j ? 0.5 : 1);
    }
  }
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    double sum = sums[k];
#pragma GCC unroll 16
    for (int i = 0; i < kDimensions; ++i) {
      double rate = slope[i];
#pragma GCC unroll 16
      for (int j = 0; j <= i; ++j) rate -= bend[i][j] * nodes[j * count + k];
      sum += rate * nodes[i * count + k];
    }
    sums[k] = sum;
  }
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void least_plane(Span<const float> planes, const double* nodes,
                                              int count, double sign, double* result) {
  for (int start = 0; start < count; start += kBlock) {
    const NodeBlock<kDimensions, float> block(nodes + start, count);
    alignas(64) float least[kBlock];
    for (float& value : least) value = CoarsePlanes::kNone;
    for (const float* plane = planes.begin(); plane < planes.end(); plane += kDimensions + 1) {
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) least[k] = simd::min(least[k], block.at(plane, k));
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) result[start + k] = sign * least[k];
  }
}

// A node so far out that a run of factors overflows is given up.
template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void multiply_planes(Span<const float> planes, const double* nodes,
                                                  int count, double* result) {
  constexpr int kRun = 8;
  for (int start = 0; start < count; start += kBlock) {
    const NodeBlock<kDimensions, float> block(nodes + start, count);
    std::fill_n(result + start, kBlock, 1.0);
    for (const float* plane = planes.begin(); plane < planes.end();) {
      alignas(64) float run[kBlock];
      for (float& value : run) value = 1;
      for (int i = 0; i < kRun && plane < planes.end(); ++i, plane += kDimensions + 1) {
#pragma omp simd
        for (int k = 0; k < kBlock; ++k) run[k] *= simd::max(block.at(plane, k), 0.0F);
      }
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) result[start + k] *= run[k] < 1e38F ? run[k] : 0.0F;
    }
  }
}

}  // namespace

void evaluate_planes(const Cloud& cloud, const Planes& planes, int first, int last, int start,
                     int used, Buffer<double>& result) {
  result.resize(static_cast<std::size_t>(last - first) * used);
  with_constant<1, kMostIntegrated>(static_cast<int>(planes.size()) - 1, [&](auto size) {
    each_plane<size()>(planes, first, last, cloud.nodes() + start, cloud.count(), used,
                       result.data());
  });
}

void add_quadratic_form(const Cloud& cloud, const QuadraticForm& form, double* sums) {
  with_constant<1, kMostIntegrated>(static_cast<int>(form.slope.size()), [&](auto size) {
    add_form<size()>(form, cloud.nodes(), cloud.count(), sums);
  });
}

void CoarsePlanes::clear(int dimensions) {
  dimensions_ = dimensions;
  terms_.clear();
}

void CoarsePlanes::add(const Planes& planes, int i, double start, double rate) {
  for (int j = 0; j <= dimensions_; ++j) {
    const double term = (j == 0 ? start : 0) + rate * planes[j][i];
    terms_.push_back(static_cast<float>(simd::clamp<double>(term, -kNone, kNone)));
  }
}

void CoarsePlanes::least(const Cloud& cloud, double sign, Buffer<double>& result) const {
  result.resize(cloud.count());
  if (terms_.empty()) return std::fill(result.begin(), result.end(), sign * kNone);
  with_constant<0, kMostIntegrated - 1>(dimensions_, [&](auto known) {
    least_plane<known()>(terms_, cloud.nodes(), cloud.count(), sign, result.data());
  });
}

void CoarsePlanes::product(const Cloud& cloud, Buffer<double>& result) const {
  result.resize(cloud.count());
  with_constant<1, kMostIntegrated>(dimensions_, [&](auto known) {
    multiply_planes<known()>(terms_, cloud.nodes(), cloud.count(), result.data());
  });
}

}  // namespace locbayes
