// How many threads a call gets.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#ifdef __linux__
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

int resolve_threads(int threads) {
  require(threads >= 0 && threads <= kMostThreads, "threads must be between 1 and ", kMostThreads,
          ", got ", threads);
  return threads == 0 ? usable_cores() : threads;
}

}  // namespace locbayes
