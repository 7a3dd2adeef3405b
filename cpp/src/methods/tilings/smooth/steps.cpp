#include "methods/tilings/smooth/steps.hpp"

#include <algorithm>
#include <array>

#include "support/join.hpp"

namespace locbayes::tilings {
namespace {

constexpr std::size_t kLevels = 10;
constexpr std::size_t kLongest = 1 << kLevels;
static_assert(kLongest <= Series::kMostWeights);
constexpr double kPrice = 3;

// The blocks of one level. `best` is the log-likelihood of each, less prices, when best divided.
struct Level {
  double* mean;
  double* weight;
  double* best;
  double* gain;  // from halving
};

LOCBAYES_VECTORISED void merge_pairs(Level halves, std::size_t pairs, Level wholes) {
#pragma omp simd
  for (std::size_t i = 0; i < pairs; ++i) {
    wholes.weight[i] = halves.weight[2 * i] + halves.weight[2 * i + 1];
    wholes.mean[i] = (halves.weight[2 * i] * halves.mean[2 * i] +
                      halves.weight[2 * i + 1] * halves.mean[2 * i + 1]) /
                     wholes.weight[i];
    wholes.gain[i] = halves.best[2 * i] + halves.best[2 * i + 1] - kPrice;
  }
}

LOCBAYES_VECTORISED void compare(Level level, std::size_t count) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    const double halved = level.gain[i];
    level.gain[i] = halved - level.best[i];
    level.best[i] = simd::max(level.best[i], halved);
  }
}

// Steps on at most `kLongest` points.
class Branch {
 public:
  Branch(const Series& series, const Law& law, Link link)
      : series_(series), law_(law), link_(link) {}

  void fit(std::size_t first, std::size_t count, Buffer<Arc>& arcs) {
    first_ = first;
    count_ = count;
    const double lowest = law_.lowest_reading();
    std::transform(&series_.y[first], &series_.y[first] + count, mean_.begin(),
                   [lowest](double y) { return std::max(y, lowest); });
    std::copy_n(series_.weights_from(first), count, weight_.begin());
    score(level(0), count);
    std::size_t top = 0;
    for (; count > 1; count = (count + 1) / 2, ++top) {
      const Level halves = level(top);
      const Level wholes = level(top + 1);
      if (count % 2 == 1) {
        halves.mean[count] = halves.weight[count] = 0;
        halves.best[count] = kPrice;
      }
      merge_pairs(halves, (count + 1) / 2, wholes);
      score(wholes, (count + 1) / 2);
      compare(wholes, (count + 1) / 2);
    }
    descend(top, 0, arcs);
  }

 private:
  Level level(std::size_t height) {
    const std::size_t start = 2 * (kLongest - (kLongest >> height));
    return {&mean_[start], &weight_[start], &best_[start], &gain_[start]};
  }

  void score(const Level& blocks, std::size_t count) const {
    const Values mean(blocks.mean, count);
    law_.log_likelihood({mean, {blocks.weight, count}, mean}, {blocks.best, count});
  }

  void descend(std::size_t height, std::size_t index, Buffer<Arc>& arcs) {
    if (index << height >= count_) return;
    const Level blocks = level(height);
    if (height > 0 && blocks.gain[index] > 0) {
      descend(height - 1, 2 * index, arcs);
      descend(height - 1, 2 * index + 1, arcs);
      return;
    }
    // A block without events has room for half of one.
    const Range range = law_.range();
    const double margin =
        std::min(law_.variance().linear / (2 * blocks.weight[index]), (range.high - range.low) / 4);
    double g = std::clamp(blocks.mean[index], range.low + margin, range.high - margin);
    apply_link(link_, {&g, 1});
    const double start = position(series_.x, first_ + (index << height));
    arcs.push_back({start, start, {g, 0, 0, 0}, 0, 0, 0, true, true});
  }

  const Series& series_;
  const Law& law_;
  Link link_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::array<double, 2 * kLongest> mean_, weight_, best_, gain_;
};

}  // namespace

Path fit_steps(const Series& series, const Law& law, Link link, int threads) {
  const auto fit = [&](std::size_t first, std::size_t last, Buffer<Arc>& arcs) {
    Branch branch(series, law, link);
    for (; first < last; first += kLongest)
      branch.fit(first, std::min(kLongest, last - first), arcs);
  };
  return {collect<Arc>(series.size(), threads, fit), {}};
}

}  // namespace locbayes::tilings
