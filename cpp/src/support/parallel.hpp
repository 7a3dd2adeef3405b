#pragma once

#include <cstddef>
#include <functional>

namespace locbayes {

/// The cores that this process may use if `threads` is 0, else `threads`. Refuses a negative count.
int resolve_threads(int threads);

/// Lets a `Watch` report, and throws if the call has been stopped. It costs about 30 ns, and must
/// be reached every 50 ms. It cannot be called from a LOCBAYES_VECTORISED function.
void checkpoint();

/// Calls `task(index)` for every index below `count`, on at most `threads` threads, with a
/// checkpoint before each, and rethrows the first exception.
/// Results stay the same on any number of threads as long as the split into tasks ignores it.
void parallel_for(std::size_t count, int threads,
                  const std::function<void(std::size_t index)>& task);

constexpr std::size_t kChunkSize = std::size_t{1} << 15U;
constexpr std::size_t count_chunks(std::size_t count) {
  return (count + kChunkSize - 1) / kChunkSize;
}

/// Calls `task(first, last)` on the ranges of `kChunkSize` that together hold the indices below
/// `count`. One thread takes them in order. For work of a few nanoseconds an index: short runs stay
/// on the calling thread.
void in_chunks(std::size_t count, int threads,
               const std::function<void(std::size_t first, std::size_t last)>& task);

}  // namespace locbayes
