#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "locbayes/watch.hpp"
#include "support/cores.hpp"
#include "support/thread_pool.hpp"

namespace locbayes {
namespace {

using SteadyClock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kBetweenReports{50};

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

// A thread that runs one job after another for its owner. Jobs do not throw.
class Helper {
 public:
  Helper() : thread_([this] { serve(); }) { start_elsewhere(thread_); }
  ~Helper() {
    announce(kDismissed);
    thread_.join();
  }

  void ask(const std::function<void()>& job) {
    job_ = &job;
    announce(kAsked);
  }

  // Withdraws a job that has not begun, or else waits a while. Returns whether it is over.
  bool finish() {
    HelperStage asked = kAsked;
    return stage_.compare_exchange_strong(asked, kIdle) || await([&] { return stage_ == kIdle; });
  }

 private:
  enum HelperStage { kIdle, kAsked, kWorking, kDismissed };

  void serve() {
    while (stage_ != kDismissed) {
      await([&] { return stage_ != kIdle; });
      HelperStage asked = kAsked;
      if (!stage_.compare_exchange_strong(asked, kWorking)) continue;
      (*job_)();
      announce(kIdle);
    }
  }

  void announce(HelperStage stage) {
    const std::lock_guard lock(mutex_);
    stage_ = stage;
    changed_.notify_all();
  }

  // Waking a core that has gone to sleep takes longer than most waits last.
  template <class Holds>
  bool await(const Holds& holds) {
    const SteadyClock::time_point tired = SteadyClock::now() + std::chrono::microseconds(500);
    while (!holds() && SteadyClock::now() < tired) std::this_thread::yield();
    if (holds()) return true;
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kBetweenReports / 2, holds);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<HelperStage> stage_{kIdle};
  const std::function<void()>* job_ = nullptr;
  std::thread thread_;
};

// Null while its helpers are at work
thread_local ThreadPool::PoolState* free_pool = nullptr;
thread_local Loop* running = nullptr;
thread_local Watch::WatchState* watching = nullptr;

}  // namespace

struct ThreadPool::PoolState {
  PoolState* outer;
  std::deque<Helper> helpers{};
};

ThreadPool::ThreadPool() : state_(new PoolState{free_pool}) { free_pool = state_.get(); }
ThreadPool::~ThreadPool() { free_pool = state_->outer; }

struct Watch::WatchState {
  std::function<void(const Progress&)> report;
  WatchState* outer;
  SteadyClock::time_point due{};
  int passes = 0;
  double done = 0;

  void poll() {
    const SteadyClock::time_point now = SteadyClock::now();
    if (due == SteadyClock::time_point{}) due = now + kBetweenReports;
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
    : state_(std::make_unique<WatchState>(WatchState{std::move(report), watching})) {
  watching = state_.get();
}

Watch::~Watch() { watching = state_->outer; }

void checkpoint() {
  for (const Loop* loop = running; loop != nullptr; loop = loop->outer) {
    if (loop->failed) throw Abandoned{};  // NOLINT(bugprone-std-exception-baseclass)
  }
  if (watching != nullptr) watching->poll();
}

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

  if (threads <= 1 || count <= 1) {
    inside_loop(work);
  } else {
    const std::function<void()> job = [&] { inside_loop(work); };
    std::optional<ThreadPool> own;
    if (free_pool == nullptr) own.emplace();
    ThreadPool::PoolState* const pool = std::exchange(free_pool, nullptr);
    inside_loop([&] {
      for (std::size_t k = 0; k + 1 < std::min<std::size_t>(threads, count); ++k) {
        if (k == pool->helpers.size()) pool->helpers.emplace_back();
        pool->helpers[k].ask(job);
      }
      work();
    });
    for (Helper& helper : pool->helpers) {
      while (!helper.finish()) inside_loop(checkpoint);
    }
    free_pool = pool;
  }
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
