// The dense algebra of one group of patches, in single precision. A matrix has kSize columns, which
// fill whole cache lines, and is held row by row.
#pragma once

#include <algorithm>
#include <array>

#include "smooth/grid/stages/nonlocal.hpp"
#include "support/simd.hpp"

namespace locbayes::grid {

/// Products take so many rows at a time, which keeps their sums in registers.
constexpr Offset kProductRows = 8;

/// out(r, ·) = Σ over k < terms of a[r kRowStep + k kTermStep] b(k, ·)
template <Offset kSize, Offset kRowStep, Offset kTermStep>
LOCBAYES_INLINE void multiply(const float* a, const float* b, Offset terms, Offset rows,
                              float* out) {
  for (Offset row = 0; row < rows; row += kProductRows) {
    for (Offset first = 0; first < kSize; first += kLine) {
      alignas(64) std::array<std::array<float, kLine>, kProductRows> sums{};
      for (Offset k = 0; k < terms; ++k) {
        LOCBAYES_UNROLL
        for (Offset r = 0; r < kProductRows; ++r) {
          const float factor = a[(row + r) * kRowStep + k * kTermStep];
#pragma omp simd
          for (Offset i = 0; i < kLine; ++i) sums[r][i] += factor * b[k * kSize + first + i];
        }
      }
      LOCBAYES_UNROLL
      for (Offset r = 0; r < kProductRows; ++r) {
#pragma omp simd
        for (Offset i = 0; i < kLine; ++i) out[(row + r) * kSize + first + i] = sums[r][i];
      }
    }
  }
}

/// Gauss–Jordan in place. A positive definite matrix needs no pivoting.
template <Offset kSize>
LOCBAYES_INLINE void invert(float* matrix) {
  for (int pivot = 0; pivot < kSize; ++pivot) {
    alignas(64) std::array<float, kSize> row, kept;
    float* own = matrix + pivot * kSize;
    const float inverse = 1 / own[pivot];
#pragma omp simd
    for (int i = 0; i < kSize; ++i) {
      kept[i] = i == pivot ? 0 : 1;
      row[i] = (own[i] * kept[i] + (1 - kept[i])) * inverse;
    }
    for (float* other = matrix; other < matrix + kSize * kSize; other += kSize) {
      const float factor = other[pivot];
      LOCBAYES_UNROLL
      for (int first = 0; first < kSize; first += kLine) {
#pragma omp simd
        for (int i = first; i < first + kLine; ++i) other[i] = other[i] * kept[i] - factor * row[i];
      }
    }
    std::copy(row.begin(), row.end(), own);
  }
}

/// One patch in each row, with 0 in the columns that it does not fill.
template <Offset kSize>
struct PatchGroup {
  using Patches = std::array<float, (kMostGroupPatches + 1) * kSize>;
  using Square = std::array<float, kSize * kSize>;

  alignas(64) Patches readings{};
  alignas(64) Patches guides{};
  alignas(64) Patches noise{};
  /// Σ at the variance 1, and the identity in the unfilled columns.
  alignas(64) Square correlation{};

  /// Leaves the estimates in the first `count` readings, and spoils the guides.
  LOCBAYES_INLINE void shrink(Offset count, float variance, float trust) {
    // Keeps the matrix positive definite in single precision, at any contrast.
    constexpr float kRidge = 1e-6F;
    alignas(64) Square total, gain;
    centre(guides, count, guides);
    multiply<kSize, 1, kSize>(guides.data(), guides.data(), count, kSize, total.data());
    const float scale = trust / (variance * static_cast<float>(count - 1));
    float trace = 0;
    for (Offset i = 0; i < kSize; ++i) trace += scale * total[i * (kSize + 1)];
#pragma omp simd
    for (Offset i = 0; i < kSize * kSize; ++i) total[i] = scale * total[i] + correlation[i];
    for (Offset i = 0; i < kSize; ++i) total[i * (kSize + 1)] += kRidge * trace;
    invert<kSize>(total.data());
    multiply<kSize, kSize, 1>(total.data(), correlation.data(), kSize, kSize, gain.data());
    centre(readings, count, guides);
    multiply<kSize, kSize, 1>(guides.data(), gain.data(), kSize, count, noise.data());
#pragma omp simd
    for (Offset i = 0; i < count * kSize; ++i) readings[i] -= noise[i];
  }

 private:
  LOCBAYES_INLINE static void centre(const Patches& patches, Offset count, Patches& out) {
    alignas(64) std::array<float, kSize> mean{};
    const float share = 1 / static_cast<float>(count);
    for (Offset k = 0; k < count; ++k) {
#pragma omp simd
      for (Offset i = 0; i < kSize; ++i) mean[i] += share * patches[k * kSize + i];
    }
    for (Offset k = 0; k < count; ++k) {
#pragma omp simd
      for (Offset i = 0; i < kSize; ++i) out[k * kSize + i] = patches[k * kSize + i] - mean[i];
    }
  }
};

}  // namespace locbayes::grid
