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
  parallel_for(parts.size(), whole.size() > kChunkSize ? threads : 1, [&](std::size_t k) {
    std::copy(parts[k].begin(), parts[k].end(), whole.begin() + start[k]);
    parts[k] = Buffer<T>();
  });
  return whole;
}

/// What `find(first, last, found)` adds to `found` on each chunk of the indices, in their order.
template <class T, class Find>
Buffer<T> collect(std::size_t count, int threads, const Find& find) {
  std::vector<Buffer<T>> parts(count_chunks(count));
  in_chunks(count, threads, [&](std::size_t first, std::size_t last) {
    find(first, last, parts[first / kChunkSize]);
  });
  return join(std::move(parts), threads);
}

}  // namespace locbayes
