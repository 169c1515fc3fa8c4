#include "engine/compile/weight_store.h"

#include <algorithm>

#include "kernels/simd/range.h"

namespace nnferry::engine {

// Weights stream from memory a third faster on huge pages, which most of them are too small to get. So they
// are moved side by side, in the order in which a run reads them.
class WeightStore::Pool {
 public:
  runtime::Weights adopt(runtime::Weights weights) {
    const int64_t size = kernels::round_up(weights->size(), kernels::kFloatsPerCacheLine);
    const std::lock_guard lock(mutex_);
    total_ += size;
    if (total_ < kLeastTotal || size > 2 * kHugePage) return weights;
    if (!chunk_ || used_ + size > chunk_->size()) start_chunk();
    const auto moved = std::make_shared<Part>(chunk_, used_, weights->size());
    used_ += size;
    std::copy_n(weights->data(), weights->size(), moved->floats.data());
    return {moved, &moved->floats};
  }

 private:
  // In floats. Only the pages that are written take memory, so at most one is wasted.
  static constexpr int64_t kHugePage = kernels::kHugePageBytes / sizeof(float);
  static constexpr int64_t kChunk = 64 * kHugePage;
  static constexpr int64_t kLeastTotal = 4 * kHugePage;

  struct Part {
    Part(const std::shared_ptr<kernels::FloatBuffer>& whole, int64_t first, int64_t size)
        : charge(static_cast<double>(size) * sizeof(float)), chunk(whole), floats(whole->part(first, size)) {}

    MemoryCharge charge;
    std::shared_ptr<kernels::FloatBuffer> chunk;
    kernels::FloatBuffer floats;
  };

  void start_chunk() {
    // Address space may be limited too, so a chunk is no larger than what exists already.
    chunk_ = std::make_shared<kernels::FloatBuffer>(std::min(total_, kChunk) + kHugePage);
    used_ = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(chunk_->data()) % kernels::kHugePageBytes /
                                 sizeof(float));
  }

  std::mutex mutex_;
  std::shared_ptr<kernels::FloatBuffer> chunk_;
  int64_t used_ = 0;
  int64_t total_ = 0;
};

WeightStore::WeightStore(EnginePrecision precision)
    : precision_(precision), pool_(std::make_shared<Pool>()) {}

runtime::LazyWeights WeightStore::share(Key key, std::function<runtime::Weights()> pack) {
  const std::lock_guard lock(mutex_);
  auto& entry = packed_[std::move(key)];
  runtime::LazyWeights weights = entry.lock();
  if (!weights)
    entry = weights = runtime::lazily([pool = pool_, pack = std::move(pack)] { return pool->adopt(pack()); });
  return weights;
}

}  // namespace nnferry::engine
