#include "engine/compile/weight_pool.h"

#include <algorithm>

#include "kernels/simd/range.h"
#include "runtime/lazy.h"

namespace nnferry::engine {
namespace {

// Only the pages that are written take memory, so a chunk wastes at most one. That would be much for a small
// model.
constexpr int64_t kHugePageFloats = kernels::kHugePageBytes / sizeof(float);
constexpr int64_t kLeastFloatsToPool = 4 * kHugePageFloats;
constexpr int64_t kMostPooledFloats = 2 * kHugePageFloats;
constexpr int64_t kMostChunkFloats = 64 * kHugePageFloats;

struct PartOfChunk {
  PartOfChunk(const std::shared_ptr<kernels::FloatBuffer>& whole, int64_t first, int64_t size)
      : charge(static_cast<double>(size) * sizeof(float)), chunk(whole), floats(whole->part(first, size)) {}

  MemoryCharge charge;
  std::shared_ptr<kernels::FloatBuffer> chunk;
  kernels::FloatBuffer floats;
};

}  // namespace

std::shared_ptr<kernels::FloatBuffer> WeightPool::allocate(int64_t floats) {
  const std::lock_guard lock(mutex_);
  const bool is_pooled = floats <= kMostPooledFloats && total_ >= kLeastFloatsToPool;
  total_ += std::min(floats, kMostChunkFloats);
  if (!is_pooled) return runtime::new_weights(floats);
  if (!chunk_ || used_ + floats > chunk_->size()) start_chunk();
  const auto part = std::make_shared<PartOfChunk>(chunk_, used_, floats);
  used_ += kernels::round_up(floats, kernels::kFloatsPerCacheLine);
  return {part, &part->floats};
}

// Address space may be limited too, so a chunk is no larger than what exists already.
void WeightPool::start_chunk() {
  chunk_ = std::make_shared<kernels::FloatBuffer>(std::min(total_, kMostChunkFloats) + kHugePageFloats);
  const uintptr_t bytes_to_page = -reinterpret_cast<uintptr_t>(chunk_->data()) % kernels::kHugePageBytes;
  used_ = static_cast<int64_t>(bytes_to_page / sizeof(float));
}

}  // namespace nnferry::engine
