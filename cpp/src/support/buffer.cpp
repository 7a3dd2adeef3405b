#include "support/buffer.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace locbayes {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

std::size_t alignment_for(std::size_t bytes) {
  return bytes < 2 * kHugePage ? kCacheLine : kHugePage;
}

}  // namespace

void* claim_memory(std::size_t bytes) {
  const std::size_t alignment = alignment_for(bytes);
  const std::size_t whole = (bytes + alignment - 1) / alignment * alignment;
  void* memory = ::operator new(whole, std::align_val_t{alignment});
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(memory, whole, MADV_HUGEPAGE);
#endif
  return memory;
}

void release_memory(void* memory, std::size_t bytes) {
  ::operator delete(memory, std::align_val_t{alignment_for(bytes)});
}

}  // namespace locbayes
