// Gradient boosting of oblivious trees, whose nodes at one depth share their split. Each fold of
// the rows is held out of one sequence of trees. That stops them in time, and their mean is the
// fit.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "data/responses.hpp"
#include "data/sample.hpp"

namespace locbayes::table {

constexpr std::size_t kFolds = 4;

/// A byte for each feature and row, with the rows of one feature together
struct BinnedRows {
  BinnedRows(std::size_t features, std::size_t rows) : rows(rows), bins(features * rows) {}
  const std::uint8_t* of(std::size_t feature) const { return &bins[feature * rows]; }
  std::size_t features() const { return bins.size() / rows; }

  std::size_t rows;
  Buffer<std::uint8_t> bins;
};

/// For each fold, the sum of its trees at each row
using FoldSums = std::array<Buffer<float>, kFolds>;

class BoostedTrees {
 public:
  static constexpr int kBins = 32;

  /// `folds` has each row's. `held_out` is what each residual would be without its row's own pull.
  /// Unless the trees `regrow`, they keep their splits.
  FoldSums fit(const BinnedRows& x, Span<const std::uint8_t> folds, const WeightedRows& residuals,
               Values held_out, bool regrow, int threads);
  FoldSums predict(const BinnedRows& x) const;
  /// The sums are in multiples of this.
  double unit() const { return unit_; }

 private:
  struct BinSplit {
    std::size_t feature;
    int bin;  // the last on the low side
  };
  struct ObliviousTree {
    std::vector<BinSplit> splits;
    std::vector<float> leaves;
  };
  class Sequence;

  std::array<std::vector<ObliviousTree>, kFolds> trees_;
  double unit_ = 1;
};

}  // namespace locbayes::table
