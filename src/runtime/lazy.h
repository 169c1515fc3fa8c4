#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/budget.h"
#include "kernels/simd/float_buffer.h"

namespace nnferry::runtime {

// A value that is made by the first thread to ask for it. What `make` captures is released then.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  const T& get() const {
    const std::lock_guard lock(mutex_);
    if (make_) {
      value_ = make_();
      make_ = nullptr;
    }
    return value_;
  }

  // True for the first caller only.
  bool note_use() const { return !used_.exchange(true); }

 private:
  mutable std::atomic<bool> used_ = false;
  mutable std::mutex mutex_;
  mutable std::function<T()> make_;
  mutable T value_;
};

// Numbers as a kernel reads them, shared by all plans that use them.
using Weights = std::shared_ptr<const kernels::FloatBuffer>;
using LazyWeights = std::shared_ptr<const Lazy<Weights>>;

// Lazy weights in a plan. Keeping their address here saves each step a lock and two cache misses.
struct LazyConstant {
  LazyWeights weights;
  mutable const void* known_address = nullptr;

  const void* address() const {
    const std::atomic_ref known(known_address);
    if (!known.load(std::memory_order_acquire))
      known.store(weights->get()->data(), std::memory_order_release);
    return known.load(std::memory_order_acquire);
  }
};

// Uninitialized, and charged to the memory budget.
inline std::shared_ptr<kernels::FloatBuffer> new_weights(int64_t count) {
  struct Charged {
    explicit Charged(int64_t count) : charge(static_cast<double>(count) * sizeof(float)), buffer(count) {}
    MemoryCharge charge;
    kernels::FloatBuffer buffer;
  };
  const auto charged = std::make_shared<Charged>(count);
  return {charged, &charged->buffer};
}

inline LazyWeights lazily(std::function<Weights()> make) {
  return std::make_shared<const Lazy<Weights>>(std::move(make));
}

}  // namespace nnferry::runtime
