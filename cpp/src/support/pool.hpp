#pragma once

namespace locbayes {

/// The weighted mean of some readings, and their weighted squares about it.
struct Pool {
  double weight = 0;
  double mean = 0;
  double squares = 0;

  void add(double y, double its_weight) {
    const double offset = y - mean;
    const double share = its_weight / (weight + its_weight);
    squares += weight * share * offset * offset;
    mean += share * offset;
    weight += its_weight;
  }
};

}  // namespace locbayes
