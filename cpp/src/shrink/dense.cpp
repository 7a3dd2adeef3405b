#include "shrink/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/simd.hpp"

namespace locbayes::shrinkage::dense {
namespace {

constexpr std::size_t kTile = 4;
constexpr std::size_t kLanes = 8;

std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

LOCBAYES_VECTORISED double vector_dot(const double* a, const double* b, std::size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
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

// Finishes one tile of a Cholesky factor, given the `products` of its rows to the left of it.
// `pivots` is the tile of its columns on the diagonal, which may be itself.
void finish_tile(double* tile, const double* pivots, std::size_t stride, const double* products) {
  for (std::size_t j = 0; j < kTile; ++j) {
    const double* pivot_row = pivots + j * stride;
    for (std::size_t i = tile == pivots ? j : 0; i < kTile; ++i) {
      double* row = tile + i * stride;
      double left = row[j] - products[i * kTile + j];
      for (std::size_t m = 0; m < j; ++m) left -= row[m] * pivot_row[m];
      row[j] = row == pivot_row ? std::sqrt(simd::max(left, 1e-15 * row[j])) : left / pivot_row[j];
    }
  }
}

}  // namespace

double dot(const double* a, const double* b, std::size_t count) { return vector_dot(a, b, count); }

void add_multiple(double* sum, double factor, const double* term, std::size_t count) {
  vector_add(sum, factor, term, count);
}

double steepest_fall(Values value, Values change) { return vector_fall(value, change); }

void Gram::reset(std::size_t size) {
  stride_ = round_up(size, kLanes);
  lower_.assign(stride_ * stride_, 0);
  for (std::size_t k = size; k < stride_; ++k) diagonal(k) = 1;
  first_tile_.resize(round_up(size, kTile) / kTile);
  std::iota(first_tile_.begin(), first_tile_.end(), 0);
}

void Gram::add(const double* columns, Values root, const Spans& spans) {
  // Loads that straddle two cache lines would halve the speed.
  const std::size_t height = round_up(root.size(), kLanes);
  Spans tiles(first_tile_.size(), {height, 0});
  for (std::size_t k = 0; k < spans.size(); ++k) {
    const auto [first, last] = spans[k];
    if (first == last) continue;
    auto& tile = tiles[k / kTile];
    tile = {std::min(tile.first, first / kLanes * kLanes),
            std::max(tile.second, round_up(last, kLanes))};
  }
  scaled_.resize(std::max(scaled_.size(), height * stride_));
  for (std::size_t k = 0; k < tiles.size() * kTile; ++k) {
    const auto [first, padded] = tiles[k / kTile];
    if (first >= padded) continue;
    const std::size_t last = k < spans.size() ? std::min(padded, root.size()) : first;
    double* column = &scaled_[k * height];
    if (first < last) {
      multiply(column + first, columns + k * root.size() + first,
               root.subspan(first, last - first));
    }
    std::fill(column + last, column + padded, 0);
  }

  for (std::size_t a = 0; a < tiles.size(); ++a) {
    for (std::size_t b = 0; b <= a && tiles[a].second > 0; ++b) {
      const std::size_t first = std::max(tiles[a].first, tiles[b].first);
      const std::size_t last = std::min(tiles[a].second, tiles[b].second);
      if (first >= last) continue;
      first_tile_[a] = std::min(first_tile_[a], b);
      double products[kTile * kTile];
      tile_products(&scaled_[a * kTile * height + first], &scaled_[b * kTile * height + first],
                    height, last - first, products);
      double* tile = &lower_[(a * stride_ + b) * kTile];
      for (std::size_t i = 0; i < kTile; ++i) {
        for (std::size_t j = 0; j < kTile; ++j) tile[i * stride_ + j] += products[i * kTile + j];
      }
    }
  }
}

void Gram::factorise() {
  const auto tile = [&](std::size_t a, std::size_t b) {
    return &lower_[(a * stride_ + b) * kTile];
  };
  for (std::size_t b = 0; b < first_tile_.size(); ++b) {
    for (std::size_t a = b; a < first_tile_.size(); ++a) {
      if (first_tile_[a] > b) continue;
      const std::size_t first = std::max(first_tile_[a], first_tile_[b]);
      double products[kTile * kTile] = {};
      if (first < b)
        tile_products(tile(a, first), tile(b, first), stride_, (b - first) * kTile, products);
      finish_tile(tile(a, b), tile(b, b), stride_, products);
    }
  }
}

void Gram::solve(std::vector<double>& b) const {
  for (std::size_t i = 0; i < b.size(); ++i) {
    const double* row = &lower_[i * stride_];
    b[i] = (b[i] - dot(row, b.data(), i)) / row[i];
  }
  for (std::size_t i = b.size(); i-- > 0;) {
    const double* row = &lower_[i * stride_];
    b[i] /= row[i];
    add_multiple(b.data(), -b[i], row, i);
  }
}

}  // namespace locbayes::shrinkage::dense
