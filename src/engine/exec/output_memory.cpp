#include "engine/exec/output_memory.h"

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/simd/float_buffer.h"
#include "kernels/simd/range.h"

namespace nnferry::engine {
namespace {

using kernels::FloatBuffer;

// The allocator itself reuses smaller ones.
constexpr int64_t kLargeBytes = 1 << 20;
constexpr size_t kMostSpares = 8;

// The aligned operator new is several times slower than the plain one.
std::shared_ptr<void> small_buffer(int64_t bytes) {
  constexpr size_t kCacheLine = kernels::kFloatsPerCacheLine * sizeof(float);
  size_t room = bytes + kCacheLine;
  const auto owner = std::make_shared_for_overwrite<std::byte[]>(room);
  void* address = owner.get();
  return {owner, std::align(kCacheLine, bytes, address, room)};
}

}  // namespace

struct OutputMemory::Spares {
  std::mutex mutex;
  std::vector<FloatBuffer> buffers;

  // If none has that size, the shapes have changed, and all are dropped.
  FloatBuffer take(int64_t floats) {
    const std::lock_guard lock(mutex);
    const auto fitting = std::ranges::find(buffers, floats, &FloatBuffer::size);
    if (fitting == buffers.end()) {
      buffers.clear();
      return FloatBuffer(floats);
    }
    FloatBuffer buffer = std::move(*fitting);
    buffers.erase(fitting);
    return buffer;
  }

  // It never waits: a forked child may free a result while the lock belongs to a thread that it lacks.
  void keep(FloatBuffer buffer) {
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (lock && buffers.size() < kMostSpares) buffers.push_back(std::move(buffer));
  }
};

struct OutputMemory::Return {
  FloatBuffer buffer;
  std::weak_ptr<Spares> home;

  void operator()(void* /*data*/) {
    if (const auto spares = home.lock()) spares->keep(std::move(buffer));
  }
};

OutputMemory::OutputMemory() : spares_(std::make_shared<Spares>()) {
  spares_->buffers.reserve(kMostSpares);  // so that returning a buffer never allocates
}

std::shared_ptr<void> OutputMemory::take(int64_t bytes) {
  if (bytes < kLargeBytes) return small_buffer(bytes);
  FloatBuffer buffer = spares_->take(kernels::divide_up(bytes, sizeof(float)));
  float* data = buffer.data();
  return {data, Return{std::move(buffer), spares_}};
}

bool OutputMemory::is_pooled(const std::shared_ptr<const void>& memory) {
  return std::get_deleter<Return>(memory) != nullptr;
}

}  // namespace nnferry::engine
