#include "kernels/simd/float_buffer.h"

#include <sys/mman.h>

#include <cstddef>

namespace nnferry::kernels {

FloatBuffer::FloatBuffer(int64_t size) : data_(new (kAlignment) float[size], Release{true}), size_(size) {
#ifdef MADV_HUGEPAGE
  // Without huge pages, streaming through a large buffer stalls on TLB misses.
  void* start = data_.get();
  size_t bytes = size * sizeof(float);
  if (std::align(kHugePageBytes, kHugePageBytes, start, bytes))
    madvise(start, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
#endif
}

}  // namespace nnferry::kernels
