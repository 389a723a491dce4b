#include "base/array.hpp"

#include <sys/mman.h>

#include <new>

namespace nearfield {

void* allocate_aligned(size_t item_count, size_t item_size) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kHugePage = size_t{2} << 20;
  size_t bytes;
  if (__builtin_mul_overflow(item_count, item_size, &bytes)) throw std::bad_alloc();
  const bool use_huge_pages = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, use_huge_pages ? kHugePage : kCacheLine,
                     std::max<size_t>(bytes, 1)) != 0) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  // Graph algorithms access their arrays randomly, so most accesses would miss the TLB with small
  // pages.
  if (use_huge_pages) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace nearfield
