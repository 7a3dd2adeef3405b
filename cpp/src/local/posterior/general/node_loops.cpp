#include "local/posterior/general/node_loops.hpp"

#include <algorithm>

#include "local/posterior/posterior.hpp"
#include "support/dispatch.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr int kBlock = Nodes::kBlock;

// Some nodes, which stay in registers while the planes pass.
template <int kDimensions, class Real>
struct NodeBlock {
  alignas(64) Real v[kDimensions + 1][kBlock];

  LOCBAYES_INLINE NodeBlock(const Nodes& nodes, int start, bool with_last) {
    LOCBAYES_UNROLL
    for (int j = 0; j < kDimensions; ++j) {
      const bool last = with_last && j + 1 == kDimensions;
      const float* column = (last ? nodes.along : nodes.across + j * nodes.stride) + start;
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) v[j][k] = column[k];
    }
  }
  LOCBAYES_INLINE Real at(const Real* plane, int k) const {
    Real value = plane[0];
    LOCBAYES_UNROLL
    for (int j = 0; j < kDimensions; ++j) value += plane[j + 1] * v[j][k];
    return value;
  }
};

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void each_plane(const Nodes& nodes, const Planes& planes, int first,
                                             int last, double* result) {
  for (int start = 0; start < nodes.count; start += kBlock) {
    const NodeBlock<kDimensions, double> block(nodes, start, true);
    double* values = result + start;
    for (int i = first; i < last; ++i, values += nodes.count) {
      double plane[kDimensions + 1];
      LOCBAYES_UNROLL
      for (int j = 0; j <= kDimensions; ++j) plane[j] = planes[j][i];
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) values[k] = block.at(plane, k);
    }
  }
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void write_form(const Nodes& nodes, const QuadraticForm& form,
                                             double* result) {
  constexpr double kMostSwell = 4;
  double slope[kDimensions], concavity[kDimensions][kDimensions];
  for (int i = 0; i < kDimensions; ++i) {
    slope[i] = form.slope[i];
    for (int j = 0; j <= i; ++j) {
      concavity[i][j] = form.curvature[QuadraticForm::entry(i, j)] * (i == j ? 0.5 : 1);
    }
  }
  for (int start = 0; start < nodes.count; start += kBlock) {
    const NodeBlock<kDimensions, double> block(nodes, start, true);
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) {
      double linear = 0, bent = 0;
      LOCBAYES_UNROLL
      for (int i = 0; i < kDimensions; ++i) {
        double rate = 0;
        LOCBAYES_UNROLL
        for (int j = 0; j <= i; ++j) rate -= concavity[i][j] * block.v[j][k];
        linear += slope[i] * block.v[i][k];
        bent += rate * block.v[i][k];
      }
      result[start + k] = linear + simd::min(bent, kMostSwell + std::abs(linear) / 2);
    }
  }
}

template <int kDimensions>
LOCBAYES_VECTORISED_TEMPLATE void least_plane(const Nodes& nodes, Span<const float> planes,
                                              float sign, float* result) {
  for (int start = 0; start < nodes.count; start += kBlock) {
    const NodeBlock<kDimensions, float> block(nodes, start, false);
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
LOCBAYES_VECTORISED_TEMPLATE void multiply_planes(const Nodes& nodes, Span<const float> planes,
                                                  const float* bases, double* result) {
  constexpr int kRun = 8;
  for (int start = 0; start < nodes.count; start += kBlock) {
    const NodeBlock<kDimensions, float> block(nodes, start, true);
    std::fill_n(result + start, kBlock, 1.0);
    const float* base = bases;
    for (const float* plane = planes.begin(); plane < planes.end();) {
      alignas(64) float run[kBlock];
      for (float& value : run) value = 1;
      for (int i = 0; i < kRun && plane < planes.end(); ++i, plane += kDimensions + 1) {
        if (base == nullptr) {
#pragma omp simd
          for (int k = 0; k < kBlock; ++k) run[k] *= simd::max(block.at(plane, k), 0.0F);
        } else {
#pragma omp simd
          for (int k = 0; k < kBlock; ++k)
            run[k] *= *base + block.at(plane, k) * block.at(plane, k);
          ++base;
        }
      }
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) result[start + k] *= run[k] < 1e38F ? run[k] : 0.0F;
    }
  }
}

LOCBAYES_VECTORISED void add_logs(int count, double power, const double* products, double* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const double term = power * simd::log(products[k]);
    sums[k] += products[k] > 0 ? term : -kInfinity;
  }
}

}  // namespace

void evaluate_planes(const Nodes& nodes, const Planes& planes, int first, int last,
                     Buffer<double>& result) {
  result.resize(static_cast<std::size_t>(last - first) * nodes.count);
  with_constant<1, kMostIntegrated>(static_cast<int>(planes.size()) - 1, [&](auto size) {
    each_plane<size()>(nodes, planes, first, last, result.data());
  });
}

void evaluate_form(const Nodes& nodes, const QuadraticForm& form, double* result) {
  with_constant<1, kMostIntegrated>(static_cast<int>(form.slope.size()),
                                    [&](auto size) { write_form<size()>(nodes, form, result); });
}

void CoarsePlanes::clear(int dimensions) {
  dimensions_ = dimensions;
  terms_.clear();
  bases_.clear();
}

void CoarsePlanes::add(const Planes& planes, int i, double start, double rate) {
  terms_.resize(terms_.size() + dimensions_ + 1);
  float* terms = &terms_.back() - dimensions_;
  for (int j = 0; j <= dimensions_; ++j, start = 0) {
    terms[j] = static_cast<float>(simd::clamp<double>(start + rate * planes[j][i], -kNone, kNone));
  }
}

void CoarsePlanes::least(const Nodes& nodes, float sign, float* result) const {
  with_constant<0, kMostIntegrated - 1>(
      dimensions_, [&](auto known) { least_plane<known()>(nodes, terms_, sign, result); });
}

void CoarsePlanes::add_log_product(const Nodes& nodes, double power, double* sums) const {
  // So many factors keep their product in range.
  const std::size_t most = std::size_t{48} * (dimensions_ + 1);
  constexpr int kPart = 256;
  alignas(64) double products[kPart];
  for (std::size_t first = 0; first < terms_.size(); first += most) {
    const Span<const float> planes(&terms_[first], std::min(most, terms_.size() - first));
    const float* bases = bases_.empty() ? nullptr : &bases_[first / (dimensions_ + 1)];
    for (int start = 0; start < nodes.count; start += kPart) {
      const Nodes part = nodes.part(start, std::min(kPart, nodes.count - start));
      with_constant<1, kMostIntegrated>(dimensions_, [&](auto known) {
        multiply_planes<known()>(part, planes, bases, products);
      });
      add_logs(part.count, power, products, sums + start);
    }
  }
}

}  // namespace locbayes
