#include "noise/residual_sd.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "noise/differences.hpp"
#include "support/pool.hpp"
#include "support/require.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

void add_squared_differences(const Series& series, std::vector<double>& squares) {
  if (series.size() < 3) return;
  squares.resize(squares.size() + series.size() - 2);
  const Span<double> added(&squares[squares.size() - (series.size() - 2)], series.size() - 2);
  second_differences(series, 1, 1, added);
  for (double& difference : added) difference *= difference;
}

// Adds the squares of residuals of variance σ² from the rows [first, last), which hold whole ties.
void add_squares(const Sample& sample, Index first, Index last, std::vector<double>& squares) {
  if (sample.site.empty()) {
    const auto part = [&](Values all) {
      return all.empty() ? all : all.subspan(first, last - first);
    };
    return add_squared_differences({part(sample.x), part(sample.y), part(sample.weight)}, squares);
  }
  std::vector<double> x, mean, weight;
  for (Index begin = first, end = 0; begin < last; begin = end) {
    end = sample.end_of_tie(begin);
    Pool pool;
    for (Index i = begin; i < end; ++i) pool.add(sample.y[i], sample.weight_at(i));
    for (Index i = begin; i < end; ++i) {
      const double variance = 1 / sample.weight_at(i) - 1 / pool.weight;
      if (variance > 0) squares.push_back(std::pow(sample.y[i] - pool.mean, 2) / variance);
    }
    x.push_back(sample.x[begin]);
    mean.push_back(pool.mean);
    weight.push_back(pool.weight);
  }
  add_squared_differences({x, mean, weight}, squares);
}

// A long series is sampled in evenly spread runs, which fix σ to within 1%.
std::vector<double> squared_residuals(const Sample& sample) {
  constexpr Index kRuns = 64;
  constexpr Index kRunLength = 256;
  std::vector<double> squares;
  squares.reserve(std::min(sample.size(), kRuns * kRunLength));
  if (sample.size() <= kRuns * kRunLength) {
    add_squares(sample, 0, sample.size(), squares);
    return squares;
  }
  Index done = 0;
  for (Index run = 0; run < kRuns; ++run) {
    const Index start = run * (sample.size() / kRuns);
    const Index first = run == 0 ? 0 : std::max(done, sample.end_of_tie(start - 1));
    done = std::max(first, sample.end_of_tie(start + kRunLength - 1));
    add_squares(sample, first, done, squares);
  }
  return squares;
}

LOCBAYES_VECTORISED double mean_below(Values squares, double cut) {
  double sum = 0;
  double count = 0;
#pragma omp simd reduction(+ : sum, count)
  for (std::size_t i = 0; i < squares.size(); ++i) {
    sum += squares[i] <= cut ? squares[i] : 0.0;
    count += squares[i] <= cut ? 1.0 : 0.0;
  }
  return sum / count;
}

}  // namespace

double residual_sd(const Sample& sample) {
  require(sample.size() >= 2, "y has one observed point, too few to estimate the noise from: ",
          "give more points, or the law's parameter");
  std::vector<double> squares = squared_residuals(sample);
  if (squares.empty()) {
    squares = {std::pow(sample.y[1] - sample.y[0], 2) /
               (1 / sample.weight_at(0) + 1 / sample.weight_at(1))};
  }

  // The mean square within 3σ, repeated from above until σ settles. E[Z² | |Z| < 3] = 0.9733.
  constexpr double kCut = 9;
  constexpr double kTrimmedVariance = 0.9733369;
  const double untrimmed = mean_below(squares, kInfinity);
  double variance = untrimmed;
  for (int round = 0; round < 50; ++round) {
    const double trimmed = mean_below(squares, kCut * variance) / kTrimmedVariance;
    const bool settled = trimmed >= 0.999 * variance;
    variance = trimmed;
    if (settled) break;
  }
  // A few large residuals among tiny ones are jumps. Many are the noise, as with rare counts.
  if (variance < 1e-4 * untrimmed) {
    const auto is_large = [&](double square) { return square > untrimmed; };
    const auto large = std::count_if(squares.begin(), squares.end(), is_large);
    if (large > 8 + 0.02 * squares.size()) variance = untrimmed;
  }
  return std::max(std::sqrt(variance), sample.y_rounding());
}

}  // namespace locbayes
