// What passes between a law and a smoother.
#pragma once

#include <cstddef>

#include "locbayes/span.hpp"
#include "support/buffer.hpp"

namespace locbayes {

/// A value and a positive weight for each row.
struct WeightedRows {
  Values y;
  Values weight;  // or empty, if all are 1

  std::size_t size() const { return y.size(); }
  double weight_at(std::size_t i) const { return weight.empty() ? 1 : weight[i]; }
  WeightedRows part(std::size_t first, std::size_t count) const {
    return {y.subspan(first, count), weight.empty() ? weight : weight.subspan(first, count)};
  }
};

/// Values to smooth: the function at each row, plus about Gaussian noise of `variance` / weight.
struct Responses {
  WeightedRows rows;
  double variance = 1;
  /// Otherwise the variance is a first guess, and the smoother estimates it.
  bool variance_is_known = true;
};

/// Room for responses that are not the readings themselves.
struct ResponseStorage {
  Buffer<double> y;
  Buffer<double> weight;
};

/// The last fit at some rows, on the link's scale.
struct Pilot {
  Values mean;
  Values sd;
  /// How far off the mean may be, where a cliff is near.
  Values bias;
};

/// Room for a `Pilot`. Whoever writes it may leave `bias` as it is.
struct PilotStorage {
  Span<double> mean;
  Span<double> sd;
  Span<double> bias;
};

}  // namespace locbayes
