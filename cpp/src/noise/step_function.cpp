#include "noise/step_function.hpp"

#include <algorithm>
#include <array>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

constexpr std::size_t kLongestStep = 1024;
constexpr double kStepPenalty = 3;

// The blocks of one length. `gain` is what a block gains by its best division, less the penalties.
struct BlockLevel {
  double* mean;
  double* weight;
  double* gain;
};

// The score test of two means: 2 gain = (m₁ - m₂)² / V(m) (1/w₁ + 1/w₂)
LOCBAYES_VECTORISED void merge_pairs(BlockLevel halves, std::size_t pairs, Variance variance,
                                     BlockLevel wholes) {
#pragma omp simd
  for (std::size_t i = 0; i < pairs; ++i) {
    const double total = halves.weight[2 * i] + halves.weight[2 * i + 1];
    const double share = halves.weight[2 * i + 1] / total;
    const double gap = halves.mean[2 * i + 1] - halves.mean[2 * i];
    const double mean = (1 - share) * halves.mean[2 * i] + share * halves.mean[2 * i + 1];
    const double test =
        gap * gap * halves.weight[2 * i] * share / simd::max(variance(mean), 0x1p-1000);
    wholes.mean[i] = mean;
    wholes.weight[i] = total;
    wholes.gain[i] =
        simd::max(test / 2 - kStepPenalty + halves.gain[2 * i] + halves.gain[2 * i + 1], 0.0);
  }
}

// Steps on at most `kLongestStep` rows.
class BlockTree {
 public:
  BlockTree(const Variance& variance, const Range& range) : variance_(variance), range_(range) {}

  void fit(const WeightedRows& rows, Span<double> f) {
    std::size_t count = rows.size();
    std::copy_n(rows.y.data(), count, mean_.begin());
    for (std::size_t i = 0; i < count; ++i) weight_[i] = rows.weight_at(i);
    std::fill_n(gain_.begin(), count, 0.0);
    std::size_t top = 0;
    for (; count > 1; count = (count + 1) / 2, ++top) {
      const BlockLevel halves = level(top);
      if (count % 2 == 1) {
        halves.mean[count] = halves.weight[count] = 0;
        halves.gain[count] = kStepPenalty;
      }
      merge_pairs(halves, (count + 1) / 2, variance_, level(top + 1));
    }
    descend(top, 0, f);
  }

 private:
  BlockLevel level(std::size_t height) {
    const std::size_t start = 2 * (kLongestStep - (kLongestStep >> height));
    return {&mean_[start], &weight_[start], &gain_[start]};
  }

  void descend(std::size_t height, std::size_t index, Span<double> f) {
    const std::size_t first = index << height;
    if (first >= f.size()) return;
    const BlockLevel blocks = level(height);
    if (height > 0 && blocks.gain[index] > 0) {
      descend(height - 1, 2 * index, f);
      descend(height - 1, 2 * index + 1, f);
      return;
    }
    // A block without events has room for half of one.
    const double margin =
        std::min(variance_.linear / (2 * blocks.weight[index]), (range_.high - range_.low) / 4);
    std::fill(f.begin() + first, f.begin() + std::min((index + 1) << height, f.size()),
              std::clamp(blocks.mean[index], range_.low + margin, range_.high - margin));
  }

  Variance variance_;
  Range range_;
  std::array<double, 2 * kLongestStep> mean_, weight_, gain_;
};

}  // namespace

void fit_step_function(const WeightedRows& rows, const Variance& variance, const Range& range,
                       Span<double> f, int threads) {
  in_chunks(rows.size(), threads, [&](std::size_t first, std::size_t last) {
    BlockTree tree(variance, range);
    for (; first < last; first += kLongestStep) {
      const std::size_t count = std::min(kLongestStep, last - first);
      tree.fit(rows.part(first, count), f.subspan(first, count));
    }
  });
}

}  // namespace locbayes
