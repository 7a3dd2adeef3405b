#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "locbayes/span.hpp"

namespace locbayes {

/// Memory that starts on a cache line. A large block lies on huge pages, where the system has them.
void* claim_memory(std::size_t bytes);
void release_memory(void* memory, std::size_t bytes);

/// Leaves values unset, so the threads that fill a buffer also share its page faults, which
/// otherwise cost more than a fast fit.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class Other>
  BufferAllocator(const BufferAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(claim_memory(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { release_memory(memory, count * sizeof(T)); }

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

/// Room for `count` values in a buffer that is used again and again. Its old values are lost.
template <class T>
Span<T> room_for(Buffer<T>& scratch, std::size_t count) {
  if (scratch.size() < count) scratch = Buffer<T>(count + count / 2);
  return {scratch.data(), count};
}

}  // namespace locbayes
