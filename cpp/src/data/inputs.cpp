#include "data/inputs.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Shuffled rows are quicker to copy than to compare.
bool holds_y(const Sample& sample, Values y, int threads) {
  if (sample.y_unit != 1 || !sample.rows.empty()) return false;
  std::atomic<bool> same{true};
  in_chunks(y.size(), threads, [&](std::size_t first, std::size_t last) {
    if (std::memcmp(&y[first], &sample.y[first], (last - first) * sizeof y[0]) != 0) same = false;
  });
  return same;
}

std::vector<double> in_caller_order(const Buffer<double>& values, const Sample& sample) {
  const std::size_t width = values.size() / sample.size();
  std::vector<double> ordered(values.size());
  for (Index i = 0; i < sample.size(); ++i) {
    std::copy_n(&values[i * width], width, &ordered[sample.caller_row(i) * width]);
  }
  return ordered;
}

}  // namespace

Inputs::Inputs(Values x, Values y, const Sample& sample, int threads) : sample_(sample) {
  const bool complete = sample.y.size() == y.size();
  if (!complete || sample.x_was_moved) copies_.x.assign(x.begin(), x.end());
  if (!complete || !holds_y(sample, y, threads)) copies_.y.assign(y.begin(), y.end());
}

Points Inputs::restore() const {
  return {copies_.x.empty() ? in_caller_order(sample_.coordinates(), sample_) : copies_.x,
          copies_.y.empty() ? in_caller_order(sample_.y, sample_) : copies_.y};
}

}  // namespace locbayes
