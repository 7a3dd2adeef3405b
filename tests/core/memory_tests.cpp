// Replaces the allocator with one that fails on request.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "jobs.hpp"

namespace {

std::atomic<long> remaining{-1};

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (remaining-- == 0 || posix_memalign(&memory, std::max(alignment, sizeof(void*)),
                                         std::max<std::size_t>(bytes, 1)) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

// Negative for never. Returns what was left of the last allowance.
long fail_after(long allocations) { return remaining.exchange(allocations); }

TEST_P(EachJob, RunningOutOfMemoryThrows) {
  constexpr long kPlenty = 1L << 40;
  constexpr long kTrials = 40;
  const Job& job = jobs().at(GetParam());
  const Data data(60);
  job.run(data, 1);  // fills any table that is made once
  fail_after(kPlenty);
  job.run(data, 1);
  const long allocations = kPlenty - fail_after(-1);
  for (long trial = 0; trial < kTrials; ++trial) {
    fail_after(allocations * trial / kTrials);
    EXPECT_THROW(job.run(data, 1), std::bad_alloc) << "at trial " << trial;
    fail_after(-1);
  }
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
// A stable sort asks in this way, and makes do without.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
