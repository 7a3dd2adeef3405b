#include "smooth/curve/search/first_cuts.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "smooth/curve/tiles/least_squares.hpp"
#include "smooth/curve/tuning.hpp"
#include "support/parallel.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kLeaf = 8;      // points in the smallest block
constexpr std::size_t kBranch = 256;  // blocks that merge into one within the cache
constexpr std::size_t kStride = kBranch + 8;
constexpr int kBranchLevels = 8;
static_assert(kLeaf * kBranch <= DistinctRows::kMostWeights);

// Costs are in units of the variance.
struct SplitRule {
  double precision;
  std::array<double, kTerms> degree_penalty;
};

// A block is split if its `excess` is positive. A finding among many small blocks must be stronger
// than one among few, so the excess loses 2 ln 2 with each doubling.
constexpr double kDecay = 2 * kLog2;

struct DyadicLevel {
  double moments[TileMoments::kFields * kStride];
  double cost[kBranch];
  double excess[kBranch];
};

LOCBAYES_INLINE double least_cost(const TileMoments& moments, const SplitRule& rule) {
  const LeastSquares fit(moments);
  double least = kInfinity;
  LOCBAYES_UNROLL
  for (int k = 0; k < kTerms; ++k) {
    least = simd::min(least, fit.squares[k] * rule.precision + rule.degree_penalty[k]);
  }
  return least;
}

LOCBAYES_VECTORISED void fit_leaves(const double* x, const double* y, const double* weight,
                                    std::size_t count, SplitRule rule, DyadicLevel& leaves) {
  LOCBAYES_INDEPENDENT
  for (std::size_t leaf = 0; leaf < count; ++leaf) {
    const std::size_t first = leaf * kLeaf;
    TileMoments moments{{}, {}, 0, x[first], y[first]};
    LOCBAYES_UNROLL
    for (std::size_t i = 0; i < kLeaf; ++i) {
      moments.add(x[first + i], y[first + i], weight[first + i]);
    }
    moments.store(leaves.moments + leaf, kStride);
    leaves.cost[leaf] = least_cost(moments, rule);
    leaves.excess[leaf] = leaves.cost[leaf] - tuning::kScreenLeafPenalty;
  }
}

LOCBAYES_VECTORISED void merge_pairs(const DyadicLevel& halves, std::size_t count, SplitRule rule,
                                     DyadicLevel& wholes) {
  LOCBAYES_INDEPENDENT
  for (std::size_t i = 0; i < count; ++i) {
    TileMoments moments = TileMoments::load(halves.moments + 2 * i, kStride);
    moments.append(TileMoments::load(halves.moments + 2 * i + 1, kStride));
    moments.store(wholes.moments + i, kStride);
    wholes.cost[i] = least_cost(moments, rule);
    const double gain = wholes.cost[i] - halves.cost[2 * i] - halves.cost[2 * i + 1];
    const double inside = simd::max(halves.excess[2 * i], halves.excess[2 * i + 1]);
    wholes.excess[i] = simd::max(gain - tuning::kScreenSplitPenalty, inside - kDecay);
  }
}

struct DyadicBlock {
  TileMoments moments;
  double cost;
  double excess;
};

DyadicBlock get(const DyadicLevel& blocks, std::size_t index) {
  return {TileMoments::load(blocks.moments + index, kStride), blocks.cost[index],
          blocks.excess[index]};
}

void put(DyadicBlock block, DyadicLevel& blocks, std::size_t index) {
  block.moments.store(blocks.moments + index, kStride);
  blocks.cost[index] = block.cost;
  blocks.excess[index] = block.excess;
}

class DyadicTree {
 public:
  DyadicTree(const DistinctRows& series, const SplitRule& rule, int threads)
      : series_(series), rule_(rule), summed_(series.size() / SummedSeries::kBlock) {
    std::size_t count = (series.size() + kLeaf - 1) / kLeaf;
    for (std::size_t blocks = count; is_split_.empty() || is_split_.back().size() > 1;
         blocks = (blocks + 1) / 2) {
      is_split_.emplace_back(blocks);
    }
    std::vector<DyadicBlock> below;
    for (std::size_t level = 0; level == 0 || count > 1; level += kBranchLevels) {
      std::vector<DyadicBlock> above((count + kBranch - 1) / kBranch);
      parallel_for(above.size(), above.size() > 16 ? threads : 1, [&](std::size_t branch) {
        const std::size_t first = branch * kBranch;
        const std::size_t size = std::min(kBranch, count - first);
        DyadicLevel blocks[2];
        if (level == 0) {
          read_leaves(first, size, blocks);
        } else {
          for (std::size_t i = 0; i < size; ++i) put(below[first + i], blocks[0], i);
        }
        above[branch] = merge_branch(level, first, size, blocks);
      });
      below = std::move(above);
      count = below.size();
    }
  }

  Screening finish() && {
    Cuts found{0};
    descend(is_split_.size() - 1, 0, found);
    return {std::move(found), {series_, std::move(summed_)}};
  }

 private:
  void read_leaves(std::size_t first, std::size_t count, DyadicLevel* blocks) const {
    const std::size_t start = first * kLeaf;
    const std::size_t whole = std::min(count, (series_.size() - start) / kLeaf);
    fit_leaves(&series_.x[start], &series_.y[start], series_.weights_from(start), whole, rule_,
               blocks[0]);
    if (whole == count) return;
    const TileMoments moments = sum_points(series_, start + whole * kLeaf, series_.size());
    const double cost = least_cost(moments, rule_);
    put({moments, cost, cost - tuning::kScreenLeafPenalty}, blocks[0], whole);
  }

  DyadicBlock merge_branch(std::size_t level, std::size_t first, std::size_t count,
                           DyadicLevel* blocks) {
    for (int step = 0;; ++step, first /= 2, count = (count + 1) / 2) {
      const DyadicLevel& halves = blocks[step % 2];
      DyadicLevel& wholes = blocks[1 - step % 2];
      std::transform(halves.excess, halves.excess + count, is_split_[level + step].data() + first,
                     [](double excess) { return excess > 0 ? 1 : 0; });
      if (kLeaf << (level + step) == SummedSeries::kBlock) {
        for (std::size_t i = first; i < std::min(first + count, summed_.size()); ++i) {
          summed_[i] = get(halves, i - first).moments;
        }
      }
      if (step == kBranchLevels || level + step + 1 == is_split_.size()) return get(halves, 0);
      merge_pairs(halves, count / 2, rule_, wholes);
      if (count % 2 == 1) put(get(halves, count - 1), wholes, count / 2);
    }
  }

  void descend(std::size_t level, std::size_t index, Cuts& found) const {
    if (index >= is_split_[level].size()) return;
    const std::size_t last = std::min((index + 1) * kLeaf << level, series_.size());
    if (is_split_[level][index] == 0) {
      found.push_back(last);
    } else if (level == 0) {
      for (std::size_t cut = index * kLeaf + 1; cut <= last; ++cut) found.push_back(cut);
    } else {
      descend(level - 1, 2 * index, found);
      descend(level - 1, 2 * index + 1, found);
    }
  }

  const DistinctRows& series_;
  SplitRule rule_;
  Buffer<TileMoments> summed_;
  std::vector<Buffer<std::uint8_t>> is_split_;  // by level, then by block
};

}  // namespace

Screening first_cuts(const DistinctRows& series, double variance, int max_degree, int threads) {
  SplitRule rule{1 / (tuning::kScreenInflation * variance), {}};
  for (int k = 0; k < kTerms; ++k) {
    rule.degree_penalty[k] = k <= max_degree ? tuning::kScreenDegreePenalty * k : kInfinity;
  }
  return DyadicTree(series, rule, threads).finish();
}

}  // namespace locbayes::curve
