#include "smooth/table/boosting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "smooth/table/tuning.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace locbayes::table {
namespace {

constexpr int kBins = BoostedTrees::kBins;
constexpr int kDeepest = 6;
constexpr std::size_t kMostTrees = 400;
constexpr std::size_t kRound = 5;                // trees between two looks at the held-out rows
constexpr std::size_t kMostRowsForSplit = 8192;  // about

struct PullAndWeight {
  float pull, weight;
};

LOCBAYES_VECTORISED void descend(const std::uint8_t* bins, std::uint8_t last,
                                 Span<std::uint8_t> leaf) {
  std::uint8_t* out = leaf.data();
  const std::size_t count = leaf.size();
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) out[i] = 2 * out[i] + (bins[i] > last ? 1 : 0);
}

// Adds G² / (W + λ) of both sides, for the split after each bin of one leaf.
LOCBAYES_VECTORISED void add_gains(const PullAndWeight* histogram, float ridge, float* gains) {
  std::array<float, kBins> pulls, weights;
  float pull = 0;
  float weight = 0;
  for (int b = 0; b < kBins; ++b) {
    pulls[b] = pull += histogram[b].pull;
    weights[b] = weight += histogram[b].weight;
  }
#pragma omp simd
  for (int b = 0; b < kBins; ++b) {
    gains[b] += pulls[b] * pulls[b] / (weights[b] + ridge) +
                (pull - pulls[b]) * (pull - pulls[b]) / (weight - weights[b] + ridge);
  }
}

}  // namespace

// The trees of one fold, as they grow
class BoostedTrees::Sequence {
 public:
  Sequence(const BinnedRows& x, Span<const std::uint8_t> folds, std::size_t fold,
           Span<const float> weight, Span<const float> residual, Span<const float> held_out)
      : x_(x), fold_(fold), rows_(x.rows), leaf_(x.rows) {
    for (std::size_t i = 0; i < x.rows; ++i) {
      const float own = folds[i] == fold ? 0 : weight[i];
      rows_[i] = {own * residual[i], own};
      if (folds[i] == fold) tests_.push_back({static_cast<Index>(i), weight[i], held_out[i]});
    }
  }

  // Seeks the splits that it lacks, and sets the leaves. Returns the held-out squared error.
  double add(ObliviousTree& tree, std::size_t number) {
    const int depth = std::clamp(std::ilogb(x_.rows / tuning::kRowsPerLeaf + 1), 2, kDeepest);
    std::fill(leaf_.begin(), leaf_.end(), 0);
    for (int level = 0; level < depth; ++level) {
      const std::uint64_t seed = mix(mix(fold_, number), level);
      if (level == static_cast<int>(tree.splits.size()))
        tree.splits.push_back(best_split(level, seed));
      descend(x_.of(tree.splits[level].feature), tree.splits[level].bin, leaf_);
    }
    std::array<double, 1U << unsigned{kDeepest}> pulls{}, weights{};
    for (std::size_t i = 0; i < x_.rows; ++i) {
      pulls[leaf_[i]] += rows_[i].pull;
      weights[leaf_[i]] += rows_[i].weight;
    }
    // Much data leaves little to average over, and little time.
    const double rate =
        std::min(tuning::kLearningRate * std::max(std::cbrt(x_.rows / 5e3), 1.0), 0.6);
    tree.leaves.resize(std::size_t{1} << static_cast<unsigned>(depth));
    for (std::size_t k = 0; k < tree.leaves.size(); ++k)
      tree.leaves[k] = static_cast<float>(rate * pulls[k] / (weights[k] + tuning::kLeafRows));
    for (std::size_t i = 0; i < x_.rows; ++i)
      rows_[i].pull -= rows_[i].weight * tree.leaves[leaf_[i]];
    double error = 0;
    for (TestRow& test : tests_) {
      test.residual -= tree.leaves[leaf_[test.row]];
      error += test.weight * test.residual * test.residual;
    }
    return error;
  }

 private:
  struct TestRow {
    Index row;
    float weight, residual;
  };

  BinSplit best_split(int level, std::uint64_t seed) {
    const std::size_t features = x_.features();
    // An odd stride meets every fold.
    const std::size_t stride = (x_.rows / kMostRowsForSplit) | 1U;
    BinSplit best{0, kBins};
    float most = -1;
    for (std::size_t feature = 0; feature < features; ++feature) {
      if (feature != seed % features && mix(seed, feature) * 0x1p-64 > tuning::kColumnShare)
        continue;
      histogram_.assign(std::size_t{kBins} << static_cast<unsigned>(level), {0, 0});
      const std::uint8_t* bins = x_.of(feature);
      for (std::size_t i = seed % stride; i < x_.rows; i += stride) {
        PullAndWeight& cell = histogram_[leaf_[i] * kBins + bins[i]];
        cell = {cell.pull + rows_[i].pull, cell.weight + rows_[i].weight};
      }
      std::array<float, kBins> gains{};
      for (std::size_t first = 0; first < histogram_.size(); first += kBins)
        add_gains(&histogram_[first], static_cast<float>(tuning::kLeafRows), gains.data());
      const auto bin =
          static_cast<int>(std::max_element(gains.begin(), gains.end()) - gains.begin());
      if (gains[bin] > most) best = {feature, bin};
      most = std::max(most, gains[bin]);
    }
    return best;
  }

  const BinnedRows& x_;
  std::size_t fold_;
  Buffer<PullAndWeight> rows_;
  Buffer<std::uint8_t> leaf_;
  std::vector<TestRow> tests_;
  std::vector<PullAndWeight> histogram_;
};

FoldSums BoostedTrees::fit(const BinnedRows& x, Span<const std::uint8_t> folds,
                           const WeightedRows& residuals, Values held_out, bool regrow,
                           int threads) {
  const double total = std::reduce(residuals.weight.begin(), residuals.weight.end());
  double squares = 0;
  for (std::size_t i = 0; i < x.rows; ++i)
    squares += residuals.weight[i] * held_out[i] * held_out[i];
  unit_ = std::sqrt(squares / total) + 1e-150;
  Buffer<float> weight(x.rows), residual(x.rows), other(x.rows);
  for (std::size_t i = 0; i < x.rows; ++i) {
    weight[i] = static_cast<float>(residuals.weight[i] * x.rows / total);
    residual[i] = static_cast<float>(simd::clamp(residuals.y[i] / unit_, -1e9, 1e9));
    other[i] = static_cast<float>(simd::clamp(held_out[i] / unit_, -1e9, 1e9));
  }
  std::vector<Sequence> sequences;
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    sequences.emplace_back(x, folds, fold, weight, residual, other);
    if (regrow) trees_[fold].clear();
  }

  const std::size_t most = x.features() == 0 ? 0 : regrow ? kMostTrees : trees_[0].size();
  // The error counts in its first mean square, and chance alone would lower it by a few of those.
  double least = squares > 0 ? x.rows - 4.0 : 0;
  std::size_t best = 0;
  for (std::size_t done = 0; done < most && done < best + 2 * kRound + best / 8; done += kRound) {
    std::array<double, kFolds> errors{};
    parallel_for(kFolds, threads, [&](std::size_t fold) {
      std::vector<ObliviousTree>& trees = trees_[fold];
      trees.resize(std::max(trees.size(), done + kRound));
      for (std::size_t k = done; k < done + kRound; ++k)
        errors[fold] = sequences[fold].add(trees[k], k);
    });
    const double error = std::reduce(errors.begin(), errors.end());
    if (error < (1 - tuning::kLeastGain) * least) {
      least = error;
      best = done + kRound;
    }
  }
  for (std::vector<ObliviousTree>& trees : trees_) trees.resize(best);
  return predict(x);
}

FoldSums BoostedTrees::predict(const BinnedRows& x) const {
  FoldSums sums;
  Buffer<std::uint8_t> leaf(x.rows);
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    checkpoint();
    sums[fold].assign(x.rows, 0);
    for (const ObliviousTree& tree : trees_[fold]) {
      std::fill(leaf.begin(), leaf.end(), 0);
      for (const BinSplit& split : tree.splits) descend(x.of(split.feature), split.bin, leaf);
      for (std::size_t i = 0; i < x.rows; ++i) sums[fold][i] += tree.leaves[leaf[i]];
    }
  }
  return sums;
}

}  // namespace locbayes::table
