// How many threads a call gets, and where they start.
#include "support/cores.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

constexpr int kMostThreads = 1024;

#ifdef __linux__
// A container's CPU quota, under cgroup v2 or v1.
int cores_in_quota() {
  double quota = 0, period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : kMostThreads;
}
#endif

int usable_cores() {
#ifdef __linux__
  static const int quota = cores_in_quota();
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return std::min({CPU_COUNT(&allowed), quota, kMostThreads});
  }
#endif
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, kMostThreads);
}

}  // namespace

void start_elsewhere([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof others, &others) != 0) return;
  pthread_setaffinity_np(thread.native_handle(), sizeof allowed, &allowed);
#endif
}

int resolve_threads(int threads) {
  require(threads >= 0 && threads <= kMostThreads, "threads must be between 1 and ", kMostThreads,
          ", got ", threads);
  return threads == 0 ? usable_cores() : threads;
}

}  // namespace locbayes
