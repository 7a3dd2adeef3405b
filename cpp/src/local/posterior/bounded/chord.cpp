#include "local/posterior/bounded/chord.hpp"

#include <algorithm>

#include "support/simd.hpp"

namespace locbayes {
namespace {

// The row of [first, last) that rises highest above a line of this slope.
LOCBAYES_VECTORISED Index highest_row(const Sample& sample, Index first, Index last, double slope) {
  const double* x = sample.x.data();
  const double* y = sample.y.data();
  const double origin = x[first];
  constexpr Index kBlock = 64;
  const auto highest_in = [&](Index begin) {
    double highest = -kInfinity;
    const Index end = std::min(last, begin + kBlock);
#pragma omp simd reduction(max : highest)
    for (Index i = begin; i < end; ++i)
      highest = simd::max(highest, y[i] - slope * (x[i] - origin));
    return highest;
  };
  Index block = first;
  double highest = -kInfinity;
  for (Index begin = first; last - first > kBlock && begin < last; begin += kBlock) {
    const double height = highest_in(begin);
    block = height > highest ? begin : block;
    highest = simd::max(height, highest);
  }
  Index row = block;
  highest = -kInfinity;
  for (Index i = block; i < std::min(last, block + kBlock); ++i) {
    const double height = y[i] - slope * (x[i] - origin);
    row = height > highest ? i : row;
    highest = simd::max(height, highest);
  }
  return row;
}

}  // namespace

double Chord::height(const Neighbourhood& window) {
  const Buffer<double>& x = sample_.x;
  if (window.centre < x[window.first] || window.centre >= x[window.last - 1]) return -kInfinity;
  const bool serves = window.first <= left_ && right_ < window.last && x[left_] <= window.centre &&
                      window.centre <= x[right_];
  if (!serves) choose(window);
  return sample_.y[left_] + slope_ * (window.centre - x[left_]);
}

// Each end is sought a little ahead of where it would stop serving.
void Chord::choose(const Neighbourhood& window) {
  const double* x = sample_.x.data();
  const auto split =
      static_cast<Index>(std::upper_bound(x + window.first, x + window.last, window.centre) - x);
  const Index left_first = window.first + (split - window.first) / 4;
  const Index right_first = split + (window.last - split) / 4;
  // The best chord touches the rows' hull, so each end is the highest row under its slope.
  for (int round = 0; round < 3; ++round) {
    const Index left = highest_row(sample_, left_first, split, slope_);
    const Index right = highest_row(sample_, right_first, window.last, slope_);
    if (left == left_ && right == right_) break;
    left_ = left;
    right_ = right;
    slope_ = (sample_.y[right] - sample_.y[left]) / (x[right] - x[left]);
  }
}

}  // namespace locbayes
