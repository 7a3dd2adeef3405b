#include "smooth/scattered/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// One step of Cholesky's method on four rows, whose first pivot lies in the column `diagonal`
LOCBAYES_VECTORISED void eliminate_four(Rows rows, std::size_t diagonal, std::size_t length) {
  for (int i = 0; i < 4; ++i) {
    double* row = rows[i];
    // No pivot of I + matrix is below 1, but for rounding.
    const double scale = 1 / std::sqrt(simd::max(row[diagonal + i], 1.0));
#pragma omp simd
    for (std::size_t c = 0; c < length; ++c) row[c] *= scale;
    for (int j = i + 1; j < 4; ++j) {
      double* later = rows[j];
      const double factor = row[diagonal + j];
#pragma omp simd
      for (std::size_t c = 0; c < length; ++c) later[c] -= factor * row[c];
    }
  }
}

}  // namespace

// Sixteen sums at a time stay in registers.
LOCBAYES_VECTORISED void add_products(ConstRows a, int a_count, ConstRows b, int b_count,
                                      const double* weight, std::size_t length, Rows out) {
  for (int i = 0; i < a_count; i += 4) {
    std::array<const double*, 4> p{};
    for (int k = 0; k < 4; ++k) p[k] = a[simd::min(i + k, a_count - 1)];
    for (int j = a.data == b.data ? i : 0; j < b_count; j += 4) {
      std::array<const double*, 4> q{};
      for (int k = 0; k < 4; ++k) q[k] = b[simd::min(j + k, b_count - 1)];
      std::array<std::array<double, 8>, 16> sums{};
      for (std::size_t first = 0; first < length; first += 8) {
#pragma omp simd
        for (std::size_t lane = 0; lane < 8; ++lane) {
          const std::size_t c = first + lane;
          for (int k = 0; k < 4; ++k) {
            for (int l = 0; l < 4; ++l) sums[4 * k + l][lane] += weight[c] * p[k][c] * q[l][c];
          }
        }
      }
      std::array<double, 16> totals{};
#pragma omp simd
      for (int k = 0; k < 16; ++k) {
        const std::array<double, 8>& s = sums[k];
        totals[k] = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
      }
      for (int k = 0; k < 4 && i + k < a_count; ++k) {
        for (int l = 0; l < 4 && j + l < b_count; ++l) out[i + k][j + l] += totals[4 * k + l];
      }
    }
  }
}

LOCBAYES_VECTORISED void combine(const double* factors, ConstRows rows, int depth,
                                 std::size_t length, double* out) {
  // Four rows a pass, and the last first, as `out` may be that one.
  for (int end = depth; end > 0; end -= 4) {
    std::array<const double*, 4> row{};
    std::array<double, 4> factor{};
    for (int j = 0; j < 4; ++j) {
      row[j] = rows[simd::max(end - 1 - j, 0)];
      factor[j] = j < end ? factors[end - 1 - j] : 0;
    }
    const auto four = [&](std::size_t i) LOCBAYES_INLINE_LAMBDA {
      return (factor[0] * row[0][i] + factor[1] * row[1][i]) +
             (factor[2] * row[2][i] + factor[3] * row[3][i]);
    };
    if (end == depth) {  // NOLINT(bugprone-branch-clone): one loop sets, and the other adds
#pragma omp simd
      for (std::size_t i = 0; i < length; ++i) out[i] = four(i);
    } else {
#pragma omp simd
      for (std::size_t i = 0; i < length; ++i) out[i] += four(i);
    }
  }
  if (depth == 0) std::fill_n(out, length, 0.0);
}

LOCBAYES_VECTORISED void add_four_combinations(ConstRows factors, ConstRows rows, int depth,
                                               std::size_t length, Rows out) {
  for (std::size_t first = 0; first < length; first += kLanes) {
    std::array<std::array<double, kLanes>, 4> sums{};
    for (int k = 0; k < depth; ++k) {
      const double* row = rows[k] + first;
      const double* factor = factors[k];
#pragma omp simd
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        for (int i = 0; i < 4; ++i) sums[i][lane] += factor[i] * row[lane];
      }
    }
    for (int i = 0; i < 4; ++i) {
      double* row = out[i] + first;
#pragma omp simd
      for (std::size_t lane = 0; lane < kLanes; ++lane) row[lane] += sums[i][lane];
    }
  }
}

LOCBAYES_VECTORISED void pick(const double* values, Span<const Index> places, double* out) {
  const std::size_t count = places.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = values[places[i]];
  std::fill(out + count, out + padded(count), 0.0);
}

LOCBAYES_VECTORISED void multiply(const double* a, const double* b, std::size_t length,
                                  double* out) {
#pragma omp simd
  for (std::size_t c = 0; c < length; ++c) out[c] = a[c] * b[c];
}

LOCBAYES_VECTORISED double dot(const double* a, const double* b, std::size_t length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t c = 0; c < length; ++c) sum += a[c] * b[c];
  return sum;
}

// Elimination turns [A | I] into [U | V], with A = UᵀU and V = U⁻ᵀ. Then A⁻¹ = VᵀV.
Matrix invert_plus_identity(const Matrix& matrix, int size) {
  const std::size_t width = padded(size);
  Matrix both(width, 2 * width);
  for (int i = 0; i < size; ++i) std::copy(matrix[i] + i, matrix[i] + size, both[i] + i);
  for (std::size_t i = 0; i < width; ++i) {
    both[i][i] += 1;
    both[i][width + i] = 1;
  }
  Buffer<double> negated(4 * width);
  for (int i = 0; i < size; i += 4) {
    const std::size_t first = i / kLanes * kLanes;
    for (int k = 0; k < i; ++k) {
      for (int j = 0; j < 4; ++j) negated[4 * k + j] = -both[k][i + j];
    }
    add_four_combinations({negated.data(), 4}, both.from(0, first), i, width + kLanes,
                          both.from(i, first));
    eliminate_four(both.from(i, first), i - first, width + kLanes);
  }
  Matrix inverse(width, width);
  for (int i = 0; i < size; i += 4) {
    add_four_combinations(both.from(i, width + i), both.from(i, width), size - i, padded(i + 1),
                          inverse.from(i, 0));
  }
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) inverse[j][i] = inverse[i][j];
  }
  return inverse;
}

}  // namespace locbayes::scattered
