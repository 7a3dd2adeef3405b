#pragma once

#include <memory>

namespace locbayes {

/// While one lives, the parallel_for calls of its thread keep their helpers from one to the next.
/// That pays where they are many and short. It must not outlive a public call: threads that stay,
/// such as OpenMP's, hang after fork.
class ThreadPool {
 public:
  struct PoolState;
  ThreadPool();
  ~ThreadPool();

 private:
  std::unique_ptr<PoolState> state_;
};

}  // namespace locbayes
