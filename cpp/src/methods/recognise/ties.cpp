#include "methods/recognise/ties.hpp"

#include <algorithm>
#include <cmath>

#include "noise/differences.hpp"
#include "support/pool.hpp"
#include "support/quantile.hpp"

namespace locbayes::recognise {

// A tie of weight W has a mean of variance σ² / W + τ². τ² is raised until the bends of the means
// are as large as that says, going by their median, which jumps and peaks leave alone.
std::vector<double> tie_inflation(const Sample& sample) {
  constexpr Index kFewestTies = 16;
  constexpr double kMedianSize = 0.6745;  // of a normal variable
  constexpr double kLargestShare = 4;     // of τ² to σ²: beyond it the means are the curve
  const Index count = sample.distinct(0, sample.size());
  if (count < kFewestTies || 2 * count > sample.size()) return {};
  std::vector<double> x, mean, total;
  double within = 0;
  for (Index first = 0, last = 0; first < sample.size(); first = last) {
    last = sample.end_of_tie(first);
    Pool pool;
    for (Index i = first; i < last; ++i) pool.add(sample.y[i], sample.weight_at(i));
    x.push_back(sample.x[first]);
    mean.push_back(pool.mean);
    total.push_back(pool.weight);
    within += pool.squares;
  }
  const double sd = std::sqrt(within / (sample.size() - count));

  std::vector<double> precision(count), bend(count - 2);
  const auto excess = [&](double share) {
    for (Index k = 0; k < count; ++k) precision[k] = 1 / (1 / total[k] + share);
    bends(Strand(x, mean, precision), 1, 1, bend);
    std::vector<double> sizes(bend.size());
    std::transform(bend.begin(), bend.end(), sizes.begin(), [](double b) { return std::abs(b); });
    return select_median(sizes) / (kMedianSize * sd);
  };
  if (!(excess(0) > 1.1 + 3.5 / std::sqrt(count)) || share_of_turns(bend) < 0.5) return {};
  double share = 1 / (8 * *std::max_element(total.begin(), total.end()));
  while (share < kLargestShare && excess(share) > 1) share *= 1.3;
  // Beside sharp peaks, smaller bends may well be the curve's too.
  const auto is_sharp = [sd](double value) { return std::abs(value) > 8 * sd; };
  if (share >= kLargestShare || std::any_of(bend.begin(), bend.end(), is_sharp)) return {};
  std::vector<double> inflation(sample.size());
  for (Index i = 0; i < sample.size(); ++i) inflation[i] = 1 + total[sample.site[i]] * share;
  return inflation;
}

}  // namespace locbayes::recognise
