#include "shrink/dense.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "support/simd.hpp"

namespace locbayes::shrinkage::dense {
namespace {

constexpr std::size_t kTile = 4;
constexpr std::size_t kLanes = 8;

std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

LOCBAYES_INLINE double inline_dot(const double* a, const double* b, std::size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

LOCBAYES_VECTORISED double vector_dot(const double* a, const double* b, std::size_t count) {
  return inline_dot(a, b, count);
}

LOCBAYES_VECTORISED void vector_add(double* sum, double factor, const double* term,
                                    std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) sum[i] += factor * term[i];
}

LOCBAYES_VECTORISED double vector_fall(Values value, Values change) {
  double fall = 0;
#pragma omp simd reduction(max : fall)
  for (std::size_t i = 0; i < value.size(); ++i) fall = simd::max(fall, -change[i] / value[i]);
  return fall;
}

LOCBAYES_VECTORISED void multiply(double* product, const double* a, Values b) {
#pragma omp simd
  for (std::size_t i = 0; i < b.size(); ++i) product[i] = a[i] * b[i];
}

// The products of four columns from `a` with four from `b`: sixteen sums for eight loads.
LOCBAYES_VECTORISED void tile_products(const double* a, const double* b, std::size_t stride,
                                       std::size_t count, double* products) {
  double s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
  double t0 = 0, t1 = 0, t2 = 0, t3 = 0, t4 = 0, t5 = 0, t6 = 0, t7 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3, s4, s5, s6, s7, t0, t1, t2, t3, t4, t5, t6, t7)
  for (std::size_t i = 0; i < count; ++i) {
    const double a0 = a[i], a1 = a[i + stride], a2 = a[i + 2 * stride], a3 = a[i + 3 * stride];
    const double b0 = b[i], b1 = b[i + stride], b2 = b[i + 2 * stride], b3 = b[i + 3 * stride];
    s0 += a0 * b0, s1 += a0 * b1, s2 += a0 * b2, s3 += a0 * b3;
    s4 += a1 * b0, s5 += a1 * b1, s6 += a1 * b2, s7 += a1 * b3;
    t0 += a2 * b0, t1 += a2 * b1, t2 += a2 * b2, t3 += a2 * b3;
    t4 += a3 * b0, t5 += a3 * b1, t6 += a3 * b2, t7 += a3 * b3;
  }
  const double sums[] = {s0, s1, s2, s3, s4, s5, s6, s7, t0, t1, t2, t3, t4, t5, t6, t7};
  std::copy(std::begin(sums), std::end(sums), products);
}

LOCBAYES_VECTORISED void factor_rows(double* matrix, std::size_t size) {
  for (std::size_t j = 0; j < size; ++j) {
    double* pivot_row = matrix + j * size;
    const double left = pivot_row[j] - inline_dot(pivot_row, pivot_row, j);
    pivot_row[j] = std::sqrt(simd::max(left, 1e-15 * pivot_row[j]));
    const double inverse = 1 / pivot_row[j];
    for (std::size_t i = j + 1; i < size; ++i) {
      double* row = matrix + i * size;
      row[j] = (row[j] - inline_dot(row, pivot_row, j)) * inverse;
    }
  }
}

}  // namespace

double dot(const double* a, const double* b, std::size_t count) { return vector_dot(a, b, count); }

void add_multiple(double* sum, double factor, const double* term, std::size_t count) {
  vector_add(sum, factor, term, count);
}

double steepest_fall(Values value, Values change) { return vector_fall(value, change); }

void weighted_gram(const double* columns, Values root,
                   const std::vector<std::pair<std::size_t, std::size_t>>& spans,
                   std::vector<double>& scratch, std::vector<double>& gram) {
  const std::size_t size = spans.size();
  const std::size_t stride = round_up(root.size(), kLanes);
  const std::size_t tiles = round_up(size, kTile) / kTile;
  scratch.resize(stride * tiles * kTile + kLanes);
  // Loads that straddle two cache lines would halve the speed.
  const auto address = reinterpret_cast<std::uintptr_t>(scratch.data()) / sizeof(double);
  double* scaled = scratch.data() + (round_up(address, kLanes) - address);

  std::vector<std::pair<std::size_t, std::size_t>> tile_spans(tiles, {stride, 0});
  for (std::size_t k = 0; k < size; ++k) {
    const auto [first, last] = spans[k];
    if (first == last) continue;
    multiply(scaled + k * stride + first, columns + k * root.size() + first,
             root.subspan(first, last - first));
    auto& span = tile_spans[k / kTile];
    span = {std::min(span.first, first / kLanes * kLanes),
            std::max(span.second, round_up(last, kLanes))};
  }

  gram.assign(size * size, 0);
  for (std::size_t a = 0; a < tiles; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      const std::size_t first = std::max(tile_spans[a].first, tile_spans[b].first);
      const std::size_t last = std::min(tile_spans[a].second, tile_spans[b].second);
      if (first >= last) continue;
      double products[kTile * kTile];
      tile_products(scaled + a * kTile * stride + first, scaled + b * kTile * stride + first,
                    stride, last - first, products);
      for (std::size_t i = a * kTile; i < std::min(size, (a + 1) * kTile); ++i) {
        for (std::size_t j = b * kTile; j < std::min(i + 1, (b + 1) * kTile); ++j) {
          gram[i * size + j] = products[i % kTile * kTile + j % kTile];
        }
      }
    }
  }
}

void factor_cholesky(std::vector<double>& matrix, std::size_t size) {
  factor_rows(matrix.data(), size);
}

void solve_cholesky(const std::vector<double>& factor, std::vector<double>& b) {
  const std::size_t size = b.size();
  for (std::size_t i = 0; i < size; ++i) {
    b[i] = (b[i] - dot(&factor[i * size], b.data(), i)) / factor[i * (size + 1)];
  }
  for (std::size_t i = size; i-- > 0;) {
    b[i] /= factor[i * (size + 1)];
    add_multiple(b.data(), -b[i], &factor[i * size], i);
  }
}

}  // namespace locbayes::shrinkage::dense
