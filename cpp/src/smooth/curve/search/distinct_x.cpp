#include "smooth/curve/search/distinct_x.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"
#include "support/pool.hpp"

namespace locbayes::curve {

namespace {

// A power of two that keeps the powers of x in range. It is 1 for ordinary data.
double scale_for(double span) {
  constexpr int kOrdinaryExponent = 24;
  const int exponent = span > 0 ? std::ilogb(span) : 0;
  return exponent >= -2 && exponent <= kOrdinaryExponent ? 1 : std::ldexp(1.0, -exponent);
}

}  // namespace

DistinctX::DistinctX(const Sample& sample, int threads)
    : x_scale(scale_for(sample.span())), x_(sample.x) {
  if (!sample.site.empty()) {
    for (Index i = 0; i < sample.size(); i = sample.end_of_tie(i)) ties_.push_back(i);
    ties_.push_back(sample.x.size());
  } else if (x_scale == 1) {
    return;
  }
  own_x_.resize(sample.distinct(0, sample.size()));
  in_chunks(own_x_.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      own_x_[i] = sample.x[ties_.empty() ? i : ties_[i]] * x_scale;
    }
  });
  x_ = own_x_;
}

DistinctRows DistinctX::merge(Values y, Values weight) {
  if (ties_.empty()) return {x_, y, weight};
  merged_y_.resize(x_.size());
  merged_weight_.resize(x_.size());
  tied_squares_ = 0;
  for (std::size_t point = 0; point < x_.size(); ++point) {
    Pool pool;
    for (std::size_t i = ties_[point]; i < ties_[point + 1]; ++i) {
      pool.add(y[i], weight.empty() ? 1 : weight[i]);
    }
    merged_y_[point] = pool.mean;
    merged_weight_[point] = pool.weight;
    tied_squares_ += pool.squares;
  }
  return {x_, merged_y_, merged_weight_};
}

RowWeights::RowWeights(const Sample& sample, int threads) {
  values.resize(sample.x.size());
  const double total = std::accumulate(sample.weight.begin(), sample.weight.end(), 0.0);
  const double scale = sample.weight.empty() ? 1 : sample.size() / total;
  in_chunks(values.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      values[i] = scale * sample.weight_at(static_cast<Index>(i));
  });
  scale_factor = std::sqrt(scale);
}

}  // namespace locbayes::curve
