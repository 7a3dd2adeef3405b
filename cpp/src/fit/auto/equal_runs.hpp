#pragma once

#include <cstddef>

#include "locbayes/span.hpp"

namespace locbayes::automatic {

/// Consecutive readings of one value
struct EqualRun {
  std::size_t first;
  std::size_t length;
  double value;
};

template <class Visit>
void for_runs(Values y, Visit visit) {
  for (std::size_t first = 0, i = 1; i <= y.size(); ++i) {
    if (i < y.size() && y[i] == y[first]) continue;
    visit(EqualRun{first, i - first, y[first]});
    first = i;
  }
}

}  // namespace locbayes::automatic
