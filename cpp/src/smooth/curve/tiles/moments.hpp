// Sums that determine every least-squares polynomial on a run of points, and that merge.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "smooth/curve/tiles/distinct_rows.hpp"
#include "support/buffer.hpp"
#include "support/simd.hpp"

namespace locbayes::curve {

constexpr int kTerms = 6;  // of a polynomial of the highest degree
constexpr int kPowers = 2 * kTerms - 1;

/// With u = x - origin and v = y - level, both measured from the run's first point so that nothing
/// large cancels: x[k] = Σ w uᵏ, y[k] = Σ w v uᵏ and yy = Σ w v².
struct TileMoments {
  static constexpr int kFields = kPowers + kTerms + 3;

  double x[kPowers];
  double y[kTerms];
  double yy;
  double origin;
  double level;

  LOCBAYES_INLINE void add(double at, double value, double weight) {
    const double u = at - origin;
    const double v = value - level;
    yy += weight * v * v;
    LOCBAYES_UNROLL
    for (int k = 0; k < kPowers; ++k) {
      x[k] += weight;
      if (k < kTerms) y[k] += weight * v;
      weight *= u;
    }
  }

  LOCBAYES_INLINE void append(TileMoments later) {
    const double rise = later.level - level;
    yy += later.yy + rise * (2 * later.y[0] + rise * later.x[0]);
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) later.y[k] += rise * later.x[k];
    add_shifted<kPowers>(x, later.x, later.origin - origin);
    add_shifted<kTerms>(y, later.y, later.origin - origin);
  }

  /// Reads and writes a column of a table that has one row for each field.
  static LOCBAYES_INLINE TileMoments load(const double* column, std::size_t stride) {
    TileMoments moments;
    moments.each_field([&](double& field, int row) { field = column[row * stride]; });
    return moments;
  }

  LOCBAYES_INLINE void store(double* column, std::size_t stride) {
    each_field([&](double& field, int row) { column[row * stride] = field; });
  }

 private:
  // Σ (u + d)ᵏ from Σ uᵏ, by Pascal's triangle
  template <int kCount>
  static LOCBAYES_INLINE void add_shifted(double* total, double* sums, double distance) {
    LOCBAYES_UNROLL
    for (int pass = 0; pass < kCount; ++pass) {
      total[pass] += sums[pass];
      LOCBAYES_UNROLL
      for (int k = kCount - 1; k > 0; --k) {
        if (k > pass) sums[k] += distance * sums[k - 1];
      }
    }
  }

  template <class Visit>
  LOCBAYES_INLINE void each_field(Visit visit) {
    LOCBAYES_UNROLL
    for (int k = 0; k < kPowers; ++k) visit(x[k], k);
    LOCBAYES_UNROLL
    for (int k = 0; k < kTerms; ++k) visit(y[k], kPowers + k);
    visit(yy, kFields - 3);
    visit(origin, kFields - 2);
    visit(level, kFields - 1);
  }
};

/// Of the points [first, last), which are at most `DistinctRows::kMostWeights`.
TileMoments sum_points(const DistinctRows& series, std::size_t first, std::size_t last);

/// A series with the moments of its whole blocks, so that a long run need not be read again.
class SummedSeries : public DistinctRows {
 public:
  static constexpr std::size_t kBlock = 256;

  SummedSeries(const DistinctRows& series, int threads);
  /// For one who has summed the blocks already.
  SummedSeries(const DistinctRows& series, Buffer<TileMoments> blocks)
      : DistinctRows(series), blocks_(std::move(blocks)) {}

  /// Of the points [first, last).
  TileMoments moments(std::size_t first, std::size_t last) const;
  /// Of each cell between `cuts`, which need not reach the ends of the series.
  std::vector<TileMoments> cell_moments(Span<const std::size_t> cuts) const;

 private:
  Buffer<TileMoments> blocks_;
};

}  // namespace locbayes::curve
