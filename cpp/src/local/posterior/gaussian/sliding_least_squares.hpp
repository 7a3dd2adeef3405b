// Least squares on many overlapping windows, each from the difference of two running sums.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "local/posterior/gaussian/normal_equations.hpp"
#include "local/posterior/posterior.hpp"

namespace locbayes {

template <int kSize>
class SlidingLeastSquares : public BatchPosterior {
 public:
  /// `careful` takes over the windows in which the running sums would lose too many digits.
  SlidingLeastSquares(const Sample& sample, const MomentTree<kSize>& tree, double noise_sd,
                      std::unique_ptr<Posterior> careful)
      : sample_(sample), tree_(tree), noise_sd_(noise_sd), careful_(std::move(careful)) {}

  void fit(const Neighbourhoods& windows, double* median, double* sd) override {
    for (Index begin = 0, end = 0; begin < windows.size(); begin = end) {
      end = end_of_run(windows, begin);
      if (!covers(windows, begin, end)) tabulate(windows, begin, end);
      if (!solve(windows, begin, end, median, sd)) continue;
      for (Index i = begin; i < end; ++i) {
        if (!std::isnan(median[i])) continue;
        if (sample_.distinct(windows.first[i], windows.last[i]) < kSize) continue;
        const WindowEstimate summary = careful_->fit(windows[i]);
        median[i] = summary.median;
        sd[i] = summary.sd;
      }
    }
  }

 private:
  static constexpr int kCount = Moments<kSize>::kCount;
  static constexpr int kStride = Moments<kSize>::kPadded;
  // How many windows wide a table may be. Rounding error grows as its power 2 kSize - 1.
  static constexpr double kWidest = kSize == 1   ? 1024
                                    : kSize == 2 ? 128
                                    : kSize == 3 ? 24
                                    : kSize == 4 ? 4
                                                 : 2;
  static constexpr Index kMostRows = 1536;
  static constexpr Index kBatch = 64;

  // The windows from `begin` that can share one table.
  Index end_of_run(const Neighbourhoods& windows, Index begin) const {
    const auto shares = [&](Index i) {
      return windows.centres[i] - windows.centres[begin] <= (kWidest - 1) * windows.width &&
             windows.first[i] - windows.first[begin] <= kMostRows &&
             windows.last[i] - windows.last[begin] <= kMostRows;
    };
    Index end = windows.size();
    while (!shares(end - 1)) end = begin + (end - begin + 1) / 2;
    return end;
  }

  bool covers(const Neighbourhoods& windows, Index begin, Index end) const {
    return skipped_ == 0 && first_ <= windows.first[begin] && windows.last[end - 1] <= last_ &&
           !table_.empty() && 2 * anchor_.frame.scale <= kWidest * windows.width;
  }

  // Row r of the table sums the sample's rows from first_ to first_ + r. Rows that all the windows
  // hold come from the tree if there are many, and later table rows then stand `skipped_` early.
  void tabulate(const Neighbourhoods& windows, Index begin, Index end) {
    first_ = windows.first[begin];
    last_ = windows.last[end - 1];
    const Index shared_first = windows.first[end - 1];
    const Index shared = windows.last[begin] - shared_first;
    skipped_ = shared > 4 * (end - begin) + kBatch ? shared - 1 : 0;
    if (last_ > first_) anchor_ = MomentOrigin::of_rows(sample_, first_, last_);
    table_ = room_for(storage_, static_cast<std::size_t>(last_ - first_ - skipped_ + 1) * kStride);
    std::fill_n(table_.begin(), kStride, 0.0);
    if (skipped_ == 0) return accumulate(first_, last_, table_.data());
    accumulate(first_, shared_first, table_.data());
    double* row = &table_[static_cast<std::size_t>(shared_first - first_) * kStride];
    const Moments<kSize> middle = tree_.sum(shared_first, shared_first + shared, anchor_);
    for (int k = 0; k < kStride; ++k) row[kStride + k] = k < kCount ? row[k] + middle.sums[k] : 0;
    accumulate(shared_first + shared, last_, row + kStride);
  }

  // Continues the running sums in `row` over the sample's rows [first, last).
  LOCBAYES_VECTORISED void accumulate(Index first, Index last, double* row) const {
    const MomentOrigin anchor = anchor_;
    double running[kStride];
    std::copy_n(row, kStride, running);
    row += kStride;
    double ones[kBatch];
    std::fill_n(ones, kBatch, 1.0);
    for (Index start = first; start < last; start += kBatch) {
      const Index count = std::min(kBatch, last - start);
      const double* x = &sample_.x[start];
      const double* y = &sample_.y[start];
      const double* w = sample_.weight.empty() ? ones : &sample_.weight[start];
      alignas(64) double points[kBatch * kStride];
      for (Index i = 0; i < count; ++i) {
        const auto point = Moments<kSize>::of_point(anchor.frame(x[i]), y[i] - anchor.level, w[i]);
        LOCBAYES_UNROLL
        for (int k = 0; k < kStride; ++k) points[i * kStride + k] = k < kCount ? point.sums[k] : 0;
      }
      for (Index i = 0; i < count; ++i, row += kStride) {
#pragma omp simd
        for (int k = 0; k < kStride; ++k) row[k] = running[k] += points[i * kStride + k];
      }
    }
  }

  // With φ the powers of u at the centre: φᵀ A⁻¹ b and φᵀ A⁻¹ φ.
  struct Solution {
    double value, leverage, least_pivot;
  };

  LOCBAYES_INLINE static Solution solve_one(const double (&columns)[kStride][kBatch], Index i,
                                            double u) {
    // GCC does not vectorise around an unrolled loop of one round.
    if constexpr (kSize == 1) {
      const double leverage = 1 / columns[0][i];
      const double mean = columns[1][i] * leverage;
      return {mean, leverage, columns[0][i]};
    }
    const NormalEquations<kSize> equations(Moments<kSize>::load(&columns[0][i], kBatch), 0);
    double direction[kSize];
    equations.forward_powers(u, direction);
    return {equations.product(direction, equations.projection),
            equations.product(direction, direction), equations.least_pivot()};
  }

  // Marks a window with NaN if a pivot is too small to trust, and tells whether there was one.
  LOCBAYES_VECTORISED bool solve(const Neighbourhoods& windows, Index begin, Index end,
                                 double* __restrict median, double* __restrict sd) const {
    const MomentOrigin anchor = anchor_;
    const double noise_sd = noise_sd_;
    // The running sums are at most the total weight, as |u| ≤ 1.
    const double least_pivot = (kSize == 1 ? 1e-6 : 2e-10) * table_[table_.size() - kStride];
    const double* table = table_.data();
    const std::ptrdiff_t first_offset = first_;
    const std::ptrdiff_t last_offset = first_ + skipped_;
    std::int64_t untrusted = 0;
    for (Index start = begin; start < end; start += kBatch) {
      const Index count = std::min(kBatch, end - start);
      const Index* first = &windows.first[start];
      const Index* last = &windows.last[start];
      alignas(64) double sums[kBatch * kStride];
      for (Index i = 0; i < count; ++i) {
        const double* before = table + (first[i] - first_offset) * kStride;
        const double* after = table + (last[i] - last_offset) * kStride;
#pragma omp simd
        for (int k = 0; k < kStride; ++k) sums[i * kStride + k] = after[k] - before[k];
      }
      alignas(64) double columns[kStride][kBatch];
      for (Index i = 0; i < count; ++i) {
        LOCBAYES_UNROLL
        for (int k = 0; k < kStride; ++k) columns[k][i] = sums[i * kStride + k];
      }
      const double* centres = &windows.centres[start];
      for (Index i = 0; i < count; ++i) {
        const Solution solution = solve_one(columns, i, anchor.frame(centres[i]));
        const bool trusted = solution.least_pivot > least_pivot;
        untrusted += trusted ? 0 : 1;
        median[start + i] =
            trusted ? anchor.level + solution.value : std::numeric_limits<double>::quiet_NaN();
        sd[start + i] = noise_sd * std::sqrt(solution.leverage);
      }
    }
    return untrusted > 0;
  }

  const Sample& sample_;
  const MomentTree<kSize>& tree_;
  double noise_sd_;
  std::unique_ptr<Posterior> careful_;

  MomentOrigin anchor_;
  Index first_ = 0;
  Index last_ = 0;
  Index skipped_ = 0;
  Span<double> table_;
  Buffer<double> storage_;
};

}  // namespace locbayes
