#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace locbayes {

/// The parts end to end. Each is freed as soon as it is copied.
template <class T>
Buffer<T> join(std::vector<Buffer<T>> parts, int threads) {
  if (parts.size() == 1) return std::move(parts.front());
  std::vector<std::size_t> start{0};
  for (const Buffer<T>& part : parts) start.push_back(start.back() + part.size());
  Buffer<T> whole(start.back());
  constexpr std::size_t kWorthAThread = 1 << 15;
  parallel_for(parts.size(), whole.size() > kWorthAThread ? threads : 1, [&](std::size_t k) {
    std::copy(parts[k].begin(), parts[k].end(), whole.begin() + start[k]);
    parts[k] = Buffer<T>();
  });
  return whole;
}

}  // namespace locbayes
