#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/require.hpp"

namespace locbayes {
namespace {

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int resolve_threads(int threads) {
  constexpr int kMostThreads = 1024;
  require(threads >= 0 && threads <= kMostThreads, "threads must be between 1 and ", kMostThreads,
          ", got ", threads);
  return threads == 0 ? usable_cores() : threads;
}

// Threads live for one call: a pool, such as OpenMP's, hangs after fork.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) task(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < threads && static_cast<std::size_t>(worker) < count; ++worker) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
}

void in_chunks(std::size_t count, int threads,
               const std::function<void(std::size_t, std::size_t)>& task) {
  constexpr std::size_t kChunk = 1 << 15;
  parallel_for((count + kChunk - 1) / kChunk, threads, [&](std::size_t chunk) {
    task(chunk * kChunk, std::min(count, (chunk + 1) * kChunk));
  });
}

}  // namespace locbayes
