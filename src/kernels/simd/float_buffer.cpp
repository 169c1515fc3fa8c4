#include "kernels/simd/float_buffer.h"

#include <sys/mman.h>

#include <cstddef>

namespace nnferry::kernels {

FloatBuffer::FloatBuffer(int64_t size) : data_(new (kAlignment) float[size]), size_(size) {
#ifdef MADV_HUGEPAGE
  // Without huge pages, streaming through a large buffer stalls on TLB misses.
  constexpr size_t kHugePage = 2 << 20;
  void* start = data_.get();
  size_t bytes = size * sizeof(float);
  if (std::align(kHugePage, kHugePage, start, bytes))
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace nnferry::kernels
