#include "support/scan.hpp"

#include <cmath>

#include "support/simd.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED Range find_range(Values values) {
  double low = kInfinity;
  double high = -kInfinity;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (std::size_t i = 0; i < values.size(); ++i) {
    low = simd::min(low, values[i]);
    high = simd::max(high, values[i]);
  }
  return {low, high};
}

template <class T>
LOCBAYES_VECTORISED_TEMPLATE std::size_t search(Span<const T> values, std::size_t first, T limit) {
  constexpr std::size_t kStride = 32;
  for (; first + kStride <= values.size(); first += kStride) {
    const T* some = &values[first];
    int found = 0;
#pragma omp simd reduction(+ : found)
    for (std::size_t i = 0; i < kStride; ++i) found += std::abs(some[i]) > limit ? 1 : 0;
    if (found != 0) break;
  }
  while (first < values.size() && !(std::abs(values[first]) > limit)) ++first;
  return simd::min(first, values.size());
}

}  // namespace

Range range_of(Values values) { return find_range(values); }

std::size_t next_beyond(Values values, std::size_t first, double limit) {
  return search(values, first, limit);
}

std::size_t next_beyond(Span<const float> values, std::size_t first, float limit) {
  return search(values, first, limit);
}

}  // namespace locbayes
