// The sums that a least-squares polynomial needs, over any run of rows, in logarithmic time.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "data/neighbourhood.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes {

/// Where sums are taken from: u = frame(x) and v = y - level. Near the rows, nothing cancels.
struct MomentOrigin {
  Frame frame;
  double level = 0;

  static MomentOrigin of_rows(const Sample& sample, Index first, Index last) {
    return {frame_of_rows(sample, first, last), sample.y[first]};
  }
};

/// For a polynomial of kSize coefficients: Σ w u^p for p < 2 kSize - 1, then Σ w v u^p for p <
/// kSize.
template <int kSize>
struct Moments {
  static constexpr int kOfX = 2 * kSize - 1;
  static constexpr int kCount = kOfX + kSize;
  /// A power of two, which compilers know how to transpose.
  static constexpr int kPadded = kCount <= 2 ? 2 : kCount <= 8 ? 8 : kCount <= 16 ? 16 : 32;
  double sums[kCount];

  LOCBAYES_INLINE static Moments of_point(double u, double v, double weight) {
    Moments point;
    LOCBAYES_UNROLL
    for (int p = 0; p < kOfX; ++p) point.sums[p] = p == 0 ? weight : point.sums[p - 1] * u;
    LOCBAYES_UNROLL
    for (int p = 0; p < kSize; ++p) point.sums[kOfX + p] = point.sums[p] * v;
    return point;
  }

  /// From a table that has one row of `stride` values for each sum.
  LOCBAYES_INLINE static Moments load(const double* column, std::ptrdiff_t stride) {
    Moments moments;
    LOCBAYES_UNROLL
    for (int k = 0; k < kCount; ++k) moments.sums[k] = column[k * stride];
    return moments;
  }

  /// v becomes v + `by`.
  LOCBAYES_INLINE void raise(double by) {
    LOCBAYES_UNROLL
    for (int p = 0; p < kSize; ++p) sums[kOfX + p] += by * sums[p];
  }
  /// u becomes u `ratio`.
  LOCBAYES_INLINE void stretch(double ratio) {
    double power = 1;
    LOCBAYES_UNROLL
    for (int p = 1; p < kOfX; ++p) {
      sums[p] *= power *= ratio;
      if (p < kSize) sums[kOfX + p] *= power;
    }
  }
  /// u becomes u + `by`.
  LOCBAYES_INLINE void shift(double by) {
    pascal<kOfX>(sums, by);
    pascal<kSize>(sums + kOfX, by);
  }

  LOCBAYES_INLINE void add(const Moments& other) {
    LOCBAYES_UNROLL
    for (int k = 0; k < kCount; ++k) sums[k] += other.sums[k];
  }
  /// Adds sums that were taken from another anchor.
  LOCBAYES_INLINE void add(Moments other, const MomentOrigin& from, const MomentOrigin& to) {
    other.raise(from.level - to.level);
    other.stretch(from.frame.scale * (1 / to.frame.scale));
    other.shift(to.frame(from.frame.centre));
    add(other);
  }

 private:
  // From Σ c u^p to Σ c (u + by)^p
  template <int kPowers>
  LOCBAYES_INLINE static void pascal(double* values, double by) {
    LOCBAYES_UNROLL
    for (int done = 1; done < kPowers; ++done) {
      LOCBAYES_UNROLL
      for (int p = kPowers - 1; p >= done; --p) values[p] += by * values[p - 1];
    }
  }
};

/// The moments of dyadic blocks of rows, each from its own anchor.
template <int kSize>
class MomentTree {
 public:
  MomentTree(const Sample& sample, int threads) : sample_(sample) {
    const Index leaves = sample.size() / kLeaf;
    constexpr Index kTask = 256;
    levels_.emplace_back(leaves);
    parallel_for((leaves + kTask - 1) / kTask, threads, [&](std::size_t task) {
      const auto first = static_cast<Index>(task) * kTask;
      for (Index i = first; i < std::min(leaves, first + kTask); ++i) {
        MomentNode& leaf = levels_[0][i] = empty_node(i * kLeaf, (i + 1) * kLeaf);
        add_rows(i * kLeaf, (i + 1) * kLeaf, leaf.anchor, leaf.moments);
      }
    });
    for (Index length = 2 * kLeaf, count = leaves / 2; count > 0; count /= 2) {
      std::vector<MomentNode> parents(count);
      for (Index i = 0; i < count; ++i) {
        MomentNode& parent = parents[i] = empty_node(i * length, (i + 1) * length);
        for (const MomentNode& child : {levels_.back()[2 * i], levels_.back()[2 * i + 1]}) {
          parent.moments.add(child.moments, child.anchor, parent.anchor);
        }
      }
      levels_.push_back(std::move(parents));
      if (count > 1) length *= 2;
    }
  }

  /// The moments of the rows [first, last).
  LOCBAYES_VECTORISED Moments<kSize> sum(Index first, Index last,
                                         const MomentOrigin& anchor) const {
    Moments<kSize> total{};
    Index low = (first + kLeaf - 1) / kLeaf;
    Index high = last / kLeaf;
    if (low >= high) {
      add_rows(first, last, anchor, total);
      return total;
    }
    add_rows(first, low * kLeaf, anchor, total);
    add_rows(high * kLeaf, last, anchor, total);
    for (const std::vector<MomentNode>* level = levels_.data(); low < high; ++level) {
      if (low % 2 == 1) total.add((*level)[low].moments, (*level)[low].anchor, anchor);
      if (high % 2 == 1) total.add((*level)[high - 1].moments, (*level)[high - 1].anchor, anchor);
      low = (low + 1) / 2;
      high /= 2;
    }
    return total;
  }

 private:
  static constexpr Index kLeaf = 128;

  struct MomentNode {
    MomentOrigin anchor;
    Moments<kSize> moments;
  };

  MomentNode empty_node(Index first, Index last) const {
    MomentNode node{MomentOrigin::of_rows(sample_, first, last), {}};
    // A block of ties has no width of its own. Any tiny one keeps its zeros zero.
    if (sample_.x[first] == sample_.x[last - 1]) node.anchor.frame.scale = 1e-290;
    return node;
  }

  LOCBAYES_VECTORISED void add_rows(Index first, Index last, const MomentOrigin& from,
                                    Moments<kSize>& total) const {
    constexpr int kCount = Moments<kSize>::kCount;
    constexpr Index kLanes = 8;
    const MomentOrigin anchor = from;
    const double* x = sample_.x.data();
    const double* y = sample_.y.data();
    const auto point = [&](Index i, double weight) {
      return Moments<kSize>::of_point(anchor.frame(x[i]), y[i] - anchor.level, weight);
    };
    Index i = first;
    if (last - first >= 2 * kLanes) {
      double lanes[kCount][kLanes] = {};
      double ones[kLanes] = {1, 1, 1, 1, 1, 1, 1, 1};
      for (; i + kLanes <= last; i += kLanes) {
        const double* weights = sample_.weight.empty() ? ones : &sample_.weight[i];
#pragma omp simd
        for (Index lane = 0; lane < kLanes; ++lane)
          add_lane(lanes, lane, point(i + lane, weights[lane]));
      }
      for (int k = 0; k < kCount; ++k) {
        const double* l = lanes[k];
        total.sums[k] += ((l[0] + l[4]) + (l[2] + l[6])) + ((l[1] + l[5]) + (l[3] + l[7]));
      }
    }
    for (; i < last; ++i) total.add(point(i, sample_.weight_at(i)));
  }

  template <class Lanes>
  LOCBAYES_INLINE static void add_lane(Lanes& lanes, Index lane, const Moments<kSize>& point) {
    LOCBAYES_UNROLL
    for (int k = 0; k < Moments<kSize>::kCount; ++k) lanes[k][lane] += point.sums[k];
  }

  const Sample& sample_;
  std::vector<std::vector<MomentNode>> levels_;
};

}  // namespace locbayes
