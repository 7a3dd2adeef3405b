#include "methods/tilings/spots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes::tilings {

Spots::Spots(const Sample& sample, int threads)
    : x_scale(sample.span() > 0 ? std::ldexp(1.0, -std::ilogb(sample.span())) : 1),
      x_(sample.x.size()) {
  in_chunks(x_.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) x_[i] = sample.x[i] * x_scale;
  });
  find_ties(!sample.site.empty());
}

// Only next to 0 can distinct x be so close that the powers of their distance underflow. There they
// are rounded to about 1e-28 of the span.
void Spots::find_ties(bool known) {
  constexpr double kTiny = 0x1p-41;
  const auto first = std::lower_bound(x_.begin(), x_.end(), -kTiny);
  const auto last = std::upper_bound(first, x_.end(), kTiny);
  for (auto x = first; x < last; ++x) *x = std::ldexp(std::floor(std::ldexp(*x, 92)), -92);
  if (!known && std::adjacent_find(first, last) == last) return;
  for (std::size_t i = 0; i < x_.size(); ++i) {
    if (i == 0 || x_[i] > x_[i - 1]) ties_.push_back(i);
  }
  ties_.push_back(x_.size());
  x_.erase(std::unique(x_.begin(), x_.end()), x_.end());
}

Series Spots::merge(Values y, Values weight) {
  if (ties_.empty()) return {x_, y, weight};
  merged_y_.resize(x_.size());
  merged_weight_.resize(x_.size());
  tied_squares_ = 0;
  for (std::size_t spot = 0; spot < x_.size(); ++spot) {
    double total = 0;
    double mean = y[ties_[spot]];
    for (std::size_t i = ties_[spot]; i < ties_[spot + 1]; ++i) {
      const double offset = y[i] - mean;
      tied_squares_ += offset * offset * weight[i] * (total / (total + weight[i]));
      total += weight[i];
      mean += offset * (weight[i] / total);
    }
    merged_y_[spot] = mean;
    merged_weight_[spot] = total;
  }
  return {x_, merged_y_, merged_weight_};
}

RowWeights::RowWeights(const Sample& sample, int threads) : values(sample.x.size()) {
  const double total = std::accumulate(sample.weight.begin(), sample.weight.end(), 0.0);
  const double scale = sample.weight.empty() ? 1 : sample.size() / total;
  in_chunks(values.size(), threads, [&](std::size_t first, std::size_t last) {
    std::fill(&values[first], &values[first] + (last - first), scale);
    if (sample.weight.empty()) return;
    for (std::size_t i = first; i < last; ++i) values[i] *= sample.weight[i];
  });
  size_scale = std::sqrt(scale);
}

}  // namespace locbayes::tilings
