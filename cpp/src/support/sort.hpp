#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace sorting {

// Deals items into even bins of their x, and returns where each bin ends.
template <class Item>
std::vector<std::size_t> deal(const Item* items, std::size_t count, std::size_t bins, Item* dealt) {
  double low = items[0].x;
  double high = low;
  for (std::size_t i = 0; i < count; ++i) {
    low = std::min(low, items[i].x);
    high = std::max(high, items[i].x);
  }
  const double density = (bins - 0.5) / (high - low);
  const bool spread = std::isfinite(density) && density > 0;
  const auto bin = [&](const Item& item) {
    return spread ? static_cast<std::size_t>((item.x - low) * density) : 0;
  };
  std::vector<std::size_t> next(bins + 1);
  for (std::size_t i = 0; i < count; ++i) ++next[bin(items[i]) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  in_chunks(count, 1, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) dealt[next[bin(items[i])]++] = items[i];
  });
  next.pop_back();
  return next;
}

}  // namespace sorting

/// Sorts items by `precedes`, which must put a lower finite member `x` first. Two rounds of bins,
/// the first to fit the cache, leave std::sort little to do unless x is very uneven.
template <class Item, class Precedes>
void sort_by_x(Buffer<Item>& items, const Precedes& precedes, int threads) {
  if (std::is_sorted(items.begin(), items.end(), precedes)) return;
  constexpr std::size_t kPile = 8192;
  Buffer<Item> piles(items.size());
  // The first items dealt would else claim every page at once, with no pause for Ctrl-C.
  in_chunks(items.size(), threads, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; i += 4096 / sizeof(Item)) piles[i] = items[i];
  });
  const std::vector<std::size_t> ends =
      sorting::deal(items.data(), items.size(), items.size() / kPile + 1, piles.data());
  parallel_for(ends.size(), threads, [&](std::size_t pile) {
    const std::size_t first = pile == 0 ? 0 : ends[pile - 1];
    const std::size_t count = ends[pile] - first;
    if (count == 0) return;
    Item* sorted = &items[first];
    std::size_t begin = 0;
    for (const std::size_t end : sorting::deal(&piles[first], count, count, sorted)) {
      if (end - begin > 1) std::sort(sorted + begin, sorted + end, precedes);
      begin = end;
    }
  });
}

}  // namespace locbayes
