#pragma once

#include "data/sample.hpp"

namespace locbayes {

/// A sample's rows in an order in which neighbours have independent noise. A sample sorts each tie
/// by y, and here ties are shuffled, always in the same way.
class Series {
 public:
  /// `y` and `weight` stand in for the sample's, and must outlive the series. `weight` may be
  /// empty.
  Series(const Sample& sample, Values y, Values weight);
  /// Rows that are already in such an order.
  Series(Values x, Values y, Values weight) : x(x), y(y), weight(weight) {}
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;

  std::size_t size() const { return x.size(); }
  double weight_at(std::size_t i) const { return weight.empty() ? 1 : weight[i]; }
  /// The sample's row at a place.
  std::size_t row(std::size_t i) const { return rows_.empty() ? i : rows_[i]; }
  /// Moves one value for each place to the sample's order.
  void restore_order(Span<double> values) const;

  Values x;
  Values y;
  Values weight;

 private:
  Buffer<Index> rows_;
  Buffer<double> y_;
  Buffer<double> weight_;
};

}  // namespace locbayes
