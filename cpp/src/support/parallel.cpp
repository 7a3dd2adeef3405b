#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <exception>
#include <fstream>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "locbayes/watch.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kMostThreads = 1024;
constexpr std::chrono::milliseconds kBetweenReports{50};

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

// One running parallel_for.
struct Loop {
  Loop* outer;
  std::size_t count;
  std::atomic<std::size_t> next{0}, done{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure{};
  bool reported = false;

  void fail() {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
};

// Unwinds the tasks of a loop that has failed elsewhere. That loop rethrows the real failure.
struct Abandoned {};

thread_local Loop* running = nullptr;
thread_local Watch::State* watching = nullptr;

}  // namespace

struct Watch::State {
  std::function<void(const Progress&)> report;
  State* outer;
  Clock::time_point due{};
  int passes = 0;
  double done = 0;

  void poll() {
    const Clock::time_point now = Clock::now();
    if (due == Clock::time_point{}) due = now + kBetweenReports;
    if (now < due) return;
    Loop* pass = nullptr;
    for (Loop* loop = running; loop != nullptr; loop = loop->outer) {
      if (loop->count > 1) pass = loop;
    }
    if (pass != nullptr) {
      if (!std::exchange(pass->reported, true)) ++passes;
      done = static_cast<double>(pass->done) / static_cast<double>(pass->count);
    }
    due = now + kBetweenReports;
    report({std::max(passes, 1), done});
  }
};

Watch::Watch(std::function<void(const Progress&)> report)
    : state_(std::make_unique<State>(State{std::move(report), watching})) {
  watching = state_.get();
}

Watch::~Watch() { watching = state_->outer; }

void checkpoint() {
  for (const Loop* loop = running; loop != nullptr; loop = loop->outer) {
    if (loop->failed) throw Abandoned{};  // NOLINT(bugprone-std-exception-baseclass)
  }
  if (watching != nullptr) watching->poll();
}

int resolve_threads(int threads) {
  require(threads >= 0 && threads <= kMostThreads, "threads must be between 1 and ", kMostThreads,
          ", got ", threads);
  return threads == 0 ? usable_cores() : threads;
}

// Threads live for one call: a pool, such as OpenMP's, hangs after fork.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& task) {
  Loop loop{running, count};
  const auto inside_loop = [&loop](const auto& job) {
    Loop* const before = std::exchange(running, &loop);
    try {
      job();
    } catch (...) {
      loop.fail();
    }
    running = before;
  };
  const auto work = [&] {
    for (std::size_t index = loop.next++; index < count; index = loop.next++) {
      checkpoint();
      task(index);
      ++loop.done;
    }
  };

  std::vector<std::future<void>> others;
  inside_loop([&] {
    for (int worker = 1; worker < threads && static_cast<std::size_t>(worker) < count; ++worker) {
      others.push_back(std::async(std::launch::async, [&] { inside_loop(work); }));
    }
    work();
    for (const auto& other : others) {
      while (other.wait_for(kBetweenReports / 2) != std::future_status::ready) checkpoint();
    }
  });
  for (const auto& other : others) other.wait();
  if (loop.failure) std::rethrow_exception(loop.failure);
}

// Threads that took neighbouring chunks would each wait for the same fresh huge page. So the chunks
// are dealt from as many far-apart places as there are threads.
void in_chunks(std::size_t count, int threads,
               const std::function<void(std::size_t, std::size_t)>& task) {
  const std::size_t chunks = count_chunks(count);
  const std::size_t places = std::clamp<std::size_t>(chunks / 2, 1, threads);
  const std::size_t each = (chunks + places - 1) / places;
  parallel_for(places * each, static_cast<int>(places), [&](std::size_t turn) {
    const std::size_t first = (turn % places * each + turn / places) * kChunkSize;
    if (first < count) task(first, std::min(count, first + kChunkSize));
  });
}

}  // namespace locbayes
