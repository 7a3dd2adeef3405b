#pragma once

#include <type_traits>

namespace locbayes {

/// Calls `job` with `value`, which lies in [kLowest, kHighest], as a compile-time constant.
template <int kLowest, int kHighest, class Job>
auto with_constant(int value, const Job& job) {
  if constexpr (kLowest < kHighest) {
    if (value > kLowest) return with_constant<kLowest + 1, kHighest>(value, job);
  }
  return job(std::integral_constant<int, kLowest>{});
}

}  // namespace locbayes
