#include "smooth/curve/smooth/steps.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/join.hpp"

namespace locbayes::curve {
namespace {

constexpr std::size_t kLevels = 10;
constexpr std::size_t kLongest = 1 << kLevels;
static_assert(kLongest <= DistinctRows::kMostWeights);
constexpr double kPrice = 3;

// A step of at least 2^kLongStep points is pooled in blocks of 2^kPool.
constexpr std::size_t kLongStep = 5;
constexpr std::size_t kPool = 3;

struct Found {
  Buffer<Segment> segments;
  Buffer<double> x, y, weight;
};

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
  Branch(const DistinctRows& series, const Law& law, Link link)
      : series_(series), law_(law), link_(link) {}

  void fit(std::size_t first, std::size_t count, Found& found) {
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
    descend(top, 0, found);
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

  void descend(std::size_t height, std::size_t index, Found& found) {
    if (index << height >= count_) return;
    const Level blocks = level(height);
    if (height > 0 && blocks.gain[index] > 0) {
      descend(height - 1, 2 * index, found);
      descend(height - 1, 2 * index + 1, found);
      return;
    }
    // A block without events has room for half of one.
    const Range range = law_.range();
    const double margin =
        std::min(law_.variance().linear / (2 * blocks.weight[index]), (range.high - range.low) / 4);
    double g = std::clamp(blocks.mean[index], range.low + margin, range.high - margin);
    apply_link(link_, {&g, 1});
    const double start = position(series_.x, first_ + (index << height));
    found.segments.push_back({start, start, {g, 0, 0, 0}, 0, 0, 0, true, true});
    const std::size_t first = index << height;
    const std::size_t last = std::min((index + 1) << height, count_);
    pool(first, last, (last - first) >> kLongStep > 0 ? kPool : 0, found);
  }

  void pool(std::size_t first, std::size_t last, std::size_t height, Found& found) {
    const Level blocks = level(height);
    for (std::size_t block = first >> height; block << height < last; ++block) {
      const double* x = &series_.x[first_ + (block << height)];
      const std::size_t count = std::min(std::size_t{1} << height, last - (block << height));
      found.x.push_back(std::min(x[0] + (x[count - 1] - x[0]) / 2, x[count - 1]));
      found.y.push_back(blocks.mean[block]);
      found.weight.push_back(blocks.weight[block]);
    }
  }

  const DistinctRows& series_;
  const Law& law_;
  Link link_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::array<double, 2 * kLongest> mean_, weight_, best_, gain_;
};

}  // namespace

Steps fit_steps(const DistinctRows& series, const Law& law, Link link, int threads) {
  std::vector<Found> parts(count_chunks(series.size()));
  in_chunks(series.size(), threads, [&](std::size_t first, std::size_t last) {
    Branch branch(series, law, link);
    Found& found = parts[first / kChunkSize];
    for (auto* column : {&found.x, &found.y, &found.weight}) column->reserve((last - first) / 6);
    for (; first < last; first += kLongest)
      branch.fit(first, std::min(kLongest, last - first), found);
  });
  const auto joined = [&](auto column) {
    std::vector<std::decay_t<decltype(parts[0].*column)>> columns(parts.size());
    for (std::size_t k = 0; k < parts.size(); ++k) columns[k] = std::move(parts[k].*column);
    return join(std::move(columns), threads);
  };
  Steps steps{{joined(&Found::segments), {}}, {}};
  Sample& pooled = steps.pooled;
  pooled.x = joined(&Found::x);
  pooled.y = joined(&Found::y);
  pooled.weight = joined(&Found::weight);
  pooled.x.front() = series.x.front();
  pooled.x.back() = series.x.back();
  pooled.find_range_of_y();
  return steps;
}

}  // namespace locbayes::curve
