// Where a reading's tempered likelihood falls only as f^-k, a small window's posterior has no
// variance without a bound.
#pragma once

#include <array>
#include <utility>

#include "data/neighbourhood.hpp"

namespace locbayes {

/// With N points, the D coefficients can grow together unless kN > D + 2. They can also grow while
/// f stays put at D - 1 of the points, unless k (N - D + 1) > 3.
inline bool lacks_variance(double k, int size, Index count) {
  return k * count <= size + 2 || k * (count - size + 1) <= 3;
}

/// The same on a line, where f can stay put at all the rows of D - 1 distinct x.
inline bool lacks_variance(double k, int size, const Sample& sample, const Neighbourhood& window) {
  if (lacks_variance(k, size, window.count())) return true;
  if (!lacks_variance(k, size, sample.distinct(window.first, window.last))) return false;
  std::array<Index, kMaxCoefficients> heaviest{};
  Index elsewhere = 0;
  for (Index row = window.first; row < window.last; row = sample.end_of_tie(row)) {
    Index rows = sample.end_of_tie(row) - row;
    for (int j = 0; j + 1 < size; ++j) {
      if (rows > heaviest[j]) std::swap(rows, heaviest[j]);
    }
    elsewhere += rows;
  }
  return k * elsewhere <= 3;
}

}  // namespace locbayes
