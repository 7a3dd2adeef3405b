#include "fit/auto/ties.hpp"

#include <algorithm>
#include <cmath>

#include "noise/differences.hpp"
#include "support/pool.hpp"
#include "support/quantile.hpp"

namespace locbayes::recognise {
namespace {

struct Ties {
  explicit Ties(const Sample& sample) {
    double within = 0;
    for (Index first = 0, last = 0; first < sample.size(); first = last) {
      last = sample.end_of_tie(first);
      Pool pool;
      for (Index i = first; i < last; ++i) pool.add(sample.y[i], sample.weight_at(i));
      x.push_back(sample.x[first]);
      mean.push_back(pool.mean);
      weight.push_back(pool.weight);
      rows.push_back(last - first);
      within += pool.squares;
    }
    sd = std::sqrt(within / (sample.y.size() - x.size()));
  }

  // Of the inner means, in standard errors, if each has the variance σ² (1 / weight + share).
  std::vector<double> bends_at(double share) const {
    std::vector<double> precision(x.size()), bend(x.size() - 2);
    for (std::size_t k = 0; k < x.size(); ++k) precision[k] = 1 / (1 / weight[k] + share);
    second_differences(Series(x, mean, precision), 1, 1, bend);
    for (double& value : bend) value /= sd;
    return bend;
  }

  std::vector<double> x, mean, weight, rows;
  double sd;  // within them
};

// 1 for normal bends. It goes by their median, which jumps and peaks leave alone.
double size_of(std::vector<double> bend) {
  constexpr double kMedianSize = 0.6745;
  for (double& value : bend) value = std::abs(value);
  return select_median(bend) / kMedianSize;
}

// The variance that all ties share, as a multiple of σ², or 0 unless it is clear. It is raised
// until the bends of the means are as large as it says.
double common_share(const Ties& ties) {
  constexpr double kLargestShare = 4;  // beyond it the means are the curve
  const std::vector<double> plain = ties.bends_at(0);
  if (size_of(plain) <= 1.1 + 3.5 / std::sqrt(ties.x.size()) || share_of_turns(plain) < 0.5)
    return 0;
  double share = 1 / (8 * *std::max_element(ties.weight.begin(), ties.weight.end()));
  while (share < kLargestShare && size_of(ties.bends_at(share)) > 1) share *= 1.3;
  // Beside sharp peaks, smaller bends may well be the curve's too.
  const std::vector<double> bend = ties.bends_at(share);
  const auto is_sharp = [](double value) { return std::abs(value) > 8; };
  return share >= kLargestShare || std::any_of(bend.begin(), bend.end(), is_sharp) ? 0 : share;
}

// A few rows that stand out together, from both neighbours, and that one reading of that height
// would not. They may well be one unit recorded several times.
bool is_odd(const Ties& ties, Values bend, std::size_t tie) {
  constexpr double kMostRows = 8;
  constexpr double kFar = 3.2;
  const double own = bend[tie - 1];
  if (ties.rows[tie] < 2 || ties.rows[tie] > kMostRows) return false;
  if (std::abs(own) < kFar || std::abs(own) > kFar * std::sqrt(ties.rows[tie])) return false;
  const auto recoils = [&](std::size_t k) {
    return k >= bend.size() || (bend[k] / own < 0 && bend[k] / own > -1);
  };
  return recoils(tie - 2) && recoils(tie);
}

}  // namespace

SharedNoise find_shared_noise(const Sample& sample) {
  constexpr Index kFewestTies = 16;
  const Index count = sample.distinct(0, sample.size());
  if (count < kFewestTies || 2 * count > sample.size()) return {};
  const Ties ties(sample);
  if (!(ties.sd > 0)) return {};
  const double share = common_share(ties);
  const std::vector<double> bend = ties.bends_at(share);
  std::vector<double> factor(count);
  for (Index k = 0; k < count; ++k) {
    const bool odd = k > 0 && k + 1 < count && is_odd(ties, bend, k);
    factor[k] = std::max(1 + ties.weight[k] * share, odd ? ties.rows[k] : 1);
  }
  if (*std::max_element(factor.begin(), factor.end()) == 1) return {};
  SharedNoise shared{std::vector<double>(sample.size()), share > 0};
  for (Index i = 0; i < sample.size(); ++i) shared.inflation[i] = factor[sample.site[i]];
  return shared;
}

}  // namespace locbayes::recognise
