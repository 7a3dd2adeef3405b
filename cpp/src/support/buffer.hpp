#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace locbayes {

/// Aligns to a cache line and leaves values unset, so the threads that fill a buffer also share
/// its page faults, which otherwise cost more than a fast fit.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kCacheLine{64};

  BufferAllocator() = default;
  template <class Other>
  BufferAllocator(const BufferAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    void* memory = ::operator new(bytes, kCacheLine);
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kPage = 4096;
    if (bytes >= 1024 * kPage) {
      const std::size_t lead = kPage - reinterpret_cast<std::uintptr_t>(memory) % kPage;
      madvise(static_cast<char*>(memory) + lead, bytes - lead, MADV_HUGEPAGE);
    }
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, kCacheLine); }

  template <class Value>
  void construct(Value* place) {
    ::new (place) Value;
  }
  template <class Value, class First>
  void construct(Value* place, First&& first) {
    ::new (place) Value(std::forward<First>(first));
  }

  bool operator==(const BufferAllocator& /*other*/) const { return true; }
  bool operator!=(const BufferAllocator& /*other*/) const { return false; }
};

/// A vector whose new values are unset.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace locbayes
