#include "local/posterior/general/design.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr std::ptrdiff_t kBlock = Design::kBlock;
constexpr std::ptrdiff_t kLanes = 8;
constexpr int kBetweenCheckpoints = 1 << 16;

LOCBAYES_VECTORISED void raise(const MonomialBasis::MonomialStep* steps, int variables, int size,
                               int count, double sign, double* block) {
  for (int p = variables + 1; p < size; ++p) {
    const double* earlier = block + kBlock * steps[p].earlier;
    const double* variable = block + kBlock * (1 + steps[p].axis);
    double* power = block + kBlock * p;
#pragma omp simd
    for (int k = 0; k < count; ++k) power[k] = sign * earlier[k] * variable[k];
  }
}

LOCBAYES_INLINE void combine(const double* block, const double* t, int terms, double* sum) {
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) sum[k] = t[0] * block[k];
  for (int p = 1; p < terms; ++p) {
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) sum[k] += t[p] * block[kBlock * p + k];
  }
}

LOCBAYES_VECTORISED void multiply(const double* block, int blocks, int size, const double* t,
                                  double* result) {
  for (int b = 0; b < blocks; ++b, block += kBlock * size, result += kBlock) {
    alignas(64) double sum[kBlock];
    combine(block, t, size, sum);
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) result[k] = sum[k];
  }
}

LOCBAYES_VECTORISED void measure(const double* block, int blocks, int size, const double* root,
                                 double* result) {
  for (int b = 0; b < blocks; ++b, block += kBlock * size, result += kBlock) {
    alignas(64) double squares[kBlock] = {};
    const double* axis = root;
    for (int p = 0; p < size; axis += ++p) {
      alignas(64) double sum[kBlock];
      combine(block, axis, p + 1, sum);
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) squares[k] += sum[k] * sum[k];
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) result[k] = std::sqrt(squares[k]);
  }
}

LOCBAYES_INLINE void add_to_lanes(const double* a, const double* b, double* lanes) {
  static_assert(kBlock == 4 * kLanes);
#pragma omp simd
  for (int k = 0; k < kLanes; ++k) {
    lanes[k] += (a[k] * b[k] + a[k + kLanes] * b[k + kLanes]) +
                (a[k + 2 * kLanes] * b[k + 2 * kLanes] + a[k + 3 * kLanes] * b[k + 3 * kLanes]);
  }
}

LOCBAYES_INLINE double total(const double* lanes) {
  return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
         ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

// `lanes` has room for every sum.
LOCBAYES_VECTORISED void accumulate(const double* block, int count, int size, const double* slope,
                                    const double* curvature, double* lanes, double* slope_sums,
                                    double* curvature_sums) {
  const int sums = size + (curvature != nullptr ? size * (size + 1) / 2 : 0);
  for (std::ptrdiff_t k = 0; k < kLanes * sums; ++k) lanes[k] = 0;
  for (int start = 0; start < count; start += kBlock, block += kBlock * size) {
    const int rows = simd::min(Design::kBlock, count - start);
    alignas(64) double weight[kBlock] = {};
#pragma omp simd
    for (int k = 0; k < rows; ++k) weight[k] = slope[start + k];
    double* sum = lanes;
    for (int p = 0; p < size; ++p, sum += kLanes) add_to_lanes(weight, block + kBlock * p, sum);
    if (curvature == nullptr) continue;
#pragma omp simd
    for (int k = 0; k < rows; ++k) weight[k] = curvature[start + k];
    for (int p = 0; p < size; ++p) {
      alignas(64) double weighted[kBlock];
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) weighted[k] = weight[k] * block[kBlock * p + k];
      for (int q = 0; q <= p; ++q, sum += kLanes) add_to_lanes(weighted, block + kBlock * q, sum);
    }
  }
  for (int k = 0; k < sums; ++k, lanes += kLanes) {
    (k < size ? slope_sums[k] : curvature_sums[k - size]) += total(lanes);
  }
}

// Copies weights, and pads them with zeros to whole blocks.
LOCBAYES_INLINE void pad(const double* weight, int rows, double* padded) {
  double* last = padded + (rows - 1) / kBlock * kBlock;
#pragma omp simd
  for (int k = 0; k < kBlock; ++k) last[k] = 0;
#pragma omp simd
  for (int i = 0; i < rows; ++i) padded[i] = weight[i];
}

LOCBAYES_VECTORISED void sum_pairs(const double* blocks, int rows, int size, const double* weight,
                                   const Design::ColumnPair* pairs, int count, double* sums) {
  alignas(64) double padded[Design::kMostInProducts];
  pad(weight, rows, padded);
  for (int k = 0; k < count; ++k) {
    alignas(64) double lanes[kLanes] = {};
    for (std::ptrdiff_t start = 0; start < rows; start += kBlock) {
      const double* left = blocks + start * size + kBlock * pairs[k].left;
      alignas(64) double weighted[kBlock];
#pragma omp simd
      for (int i = 0; i < kBlock; ++i) weighted[i] = padded[start + i] * left[i];
      add_to_lanes(weighted, blocks + start * size + kBlock * pairs[k].right, lanes);
    }
    sums[k] += total(lanes);
  }
}

LOCBAYES_VECTORISED void multiply_pairs(const double* block, int rows, const double* weight,
                                        const Design::ColumnPair* pairs, int count,
                                        double* products) {
  alignas(64) double padded[kBlock];
  pad(weight, rows, padded);
  for (int k = 0; k < count; ++k, products += kBlock) {
    const double *left = block + kBlock * pairs[k].left, *right = block + kBlock * pairs[k].right;
#pragma omp simd
    for (int i = 0; i < kBlock; ++i) products[i] = padded[i] * left[i] * right[i];
  }
}

}  // namespace

void Design::grow(int rows) {
  const int old_blocks = blocks();
  count_ += rows;
  const std::size_t end = offset(blocks() * kBlock);
  if (values_.size() < end) resize_column(values_, end);
  if (blocks() > old_blocks)
    std::fill(&values_[offset((blocks() - 1) * kBlock)], values_.data() + end, 0.0);
}

void Design::add(const MonomialBasis& monomials, const Cells& cells, const Frames& frames,
                 Span<const Index> places, double sign) {
  const int first = count_;
  grow(static_cast<int>(places.size()));
  for (int i = first, rows = 0; i < count_; i += rows) {
    rows = std::min(kBlock - i % kBlock, count_ - i);
    if (i > 0 && i % kBetweenCheckpoints == 0) checkpoint();
    double* block = &values_[offset(i)];
    std::fill_n(block, rows, sign);
    for (int a = 0; a < monomials.variables(); ++a) {
      double* column = block + std::ptrdiff_t{kBlock} * (1 + a);
      const double centre = frames[a].centre;
      const double factor = sign / frames[a].scale;
      const Index* place = &places[i - first];
      for (int k = 0; k < rows; ++k) column[k] = (cells.point(place[k])[a] - centre) * factor;
    }
    raise(monomials.steps(), monomials.variables(), size_, rows, sign, block);
  }
}

void Design::add(const Vector& functional, double sign) {
  grow(1);
  for (int p = 0; p < size_; ++p) {
    values_[offset(count_ - 1) + std::size_t{kBlock} * p] = sign * functional[p];
  }
}

void Design::times(const double* t, Buffer<double>& result) const {
  resize_column(result, std::size_t{kBlock} * blocks());
  multiply(values_.data(), blocks(), size_, t, result.data());
}

void Design::deviations(const InverseRoot& root, Buffer<double>& result) const {
  resize_column(result, std::size_t{kBlock} * blocks());
  measure(values_.data(), blocks(), size_, root.row(0), result.data());
}

void Design::add_sums(const double* slope, const double* curvature, QuadraticForm& sums) const {
  if (count_ == 0) return;
  lanes_.resize(kLanes * (sums.slope.size() + sums.curvature.size()));
  accumulate(values_.data(), count_, size_, slope, curvature, lanes_.data(), sums.slope.data(),
             sums.curvature.data());
}

void Design::add_products(const double* weight, const ColumnPair* pairs, int count,
                          double* sums) const {
  sum_pairs(values_.data(), count_, size_, weight, pairs, count, sums);
}

void Design::write_products(const double* weight, const ColumnPair* pairs, int count,
                            double* blocks) const {
  multiply_pairs(values_.data(), count_, weight, pairs, count, blocks);
}

}  // namespace locbayes
