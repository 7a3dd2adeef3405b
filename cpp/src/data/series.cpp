#include "data/series.hpp"

#include <numeric>
#include <random>
#include <utility>

namespace locbayes {

Series::Series(const Sample& sample, Values y, Values weight) : x(sample.x), y(y), weight(weight) {
  if (sample.site.empty()) return;
  rows_.resize(size());
  std::iota(rows_.begin(), rows_.end(), 0);
  // std::shuffle differs between standard libraries, and the engine does not.
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed)
  for (std::size_t i = 1, first = 0; i < size(); ++i) {
    if (x[i] > x[i - 1]) first = i;
    std::swap(rows_[i], rows_[first + engine() % (i - first + 1)]);
  }
  const auto gather = [this](Values values, Buffer<double>& gathered) {
    gathered.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) gathered[i] = values[rows_[i]];
    return Values(gathered);
  };
  this->y = gather(y, y_);
  this->weight = gather(weight, weight_);
}

void Series::restore_order(Span<double> values) const {
  if (rows_.empty()) return;
  const Buffer<double> shuffled(values.begin(), values.end());
  for (std::size_t i = 0; i < size(); ++i) values[rows_[i]] = shuffled[i];
}

}  // namespace locbayes
