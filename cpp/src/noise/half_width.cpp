#include "noise/half_width.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/residual_sd.hpp"
#include "support/linear_program.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr Index kSmallestBlock = 12;
constexpr Index kLargestBlock = 1 << 14;
constexpr Index kMostBlocks = 64;

// min over polynomials p of max √wᵢ |yᵢ - p(xᵢ)| on the rows [first, last)
double narrowest_band(const Sample& sample, Index first, Index last, int size, HalfSpaces& band) {
  const Frame frame = Frame::spanning(sample.x[first], sample.x[last - 1]);
  double reach = 0;
  band.clear();
  for (Index i = first; i < last; ++i) {
    const double y = sample.y[i] - sample.y[first];
    const double scale = 1 / std::sqrt(sample.weight_at(i));
    for (const double side : {-1.0, 1.0})
      band.add(frame(sample.x[i]), side, side * y)[size] = scale;
    reach = std::max(reach, std::abs(y));
  }
  Coefficients cost{};
  cost[size] = 1;
  return std::max(minimise(cost, band, size + 1, 1e3 * reach, 0).z[size], 0.0);
}

}  // namespace

// Where a polynomial of D coefficients fits N points, the narrowest band has half-width a B, with
// B close to Beta(N - D, D + 1). Misfit only widens it. So each size of block gives an upper
// confidence bound for a, from the median over its blocks, and the least of the bounds is taken.
double estimate_half_width(const Sample& sample) {
  const Index rows = sample.size();
  if (rows < kSmallestBlock) return std::sqrt(3.0) * residual_sd(sample);
  const double least = 16 * sample.y_rounding();
  HalfSpaces band;
  double best = kInfinity;
  for (Index length = kSmallestBlock; length <= std::min(rows, kLargestBlock); length *= 2) {
    const Index blocks = rows / length;
    const Index used = std::min({blocks, kMostBlocks, 2 * kLargestBlock / length});
    const auto edge = [&](Index block) {
      const auto row = static_cast<Index>(std::int64_t{rows} * block / blocks);
      return row == 0 ? 0 : sample.end_of_tie(row - 1);
    };
    std::vector<double> estimates;
    double points = 0;
    for (Index k = 0; k < used; ++k) {
      const auto block = static_cast<Index>(std::int64_t{blocks} * k / used);
      const Index first = edge(block);
      const Index last = edge(block + 1);
      if (last - first < kSmallestBlock / 2) continue;
      const int size = std::min(sample.distinct(first, last), 3);
      const double median_of_beta = (last - first - size - 1.0 / 3) / (last - first + 1.0 / 3);
      estimates.push_back(narrowest_band(sample, first, last, size, band) / median_of_beta);
      points += last - first;
    }
    if (estimates.empty()) continue;
    const auto count = static_cast<double>(estimates.size());
    std::sort(estimates.begin(), estimates.end());
    double median = (estimates[estimates.size() / 2] + estimates[(estimates.size() - 1) / 2]) / 2;
    // Where most blocks are noiseless, as with coarsely rounded readings, the others hold the
    // noise.
    if (median <= least) median = std::max(estimates[(estimates.size() - 1) * 9 / 10], least);
    // sd(B) / E B ≈ 2 / (N - 3), and a median has 1.25 times the error of a mean.
    const double error = 2.5 / ((points / count - 3) * std::sqrt(count));
    if (median > 1.5 * best) break;
    best = std::min(best, median * (1 + 2 * error));
  }
  return best;
}

}  // namespace locbayes
