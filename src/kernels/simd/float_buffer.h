#pragma once

#include <cstdint>
#include <memory>
#include <new>

namespace nnferry::kernels {

constexpr int64_t kFloatsPerCacheLine = 16;

// Uninitialized floats that start on a cache line.
class FloatBuffer {
 public:
  FloatBuffer() = default;
  explicit FloatBuffer(int64_t size);

  float* data() { return data_.get(); }
  const float* data() const { return data_.get(); }
  int64_t size() const { return size_; }

 private:
  static constexpr std::align_val_t kAlignment{kFloatsPerCacheLine * sizeof(float)};
  struct Release {
    void operator()(float* data) const { operator delete[](data, kAlignment); }
  };

  std::unique_ptr<float[], Release> data_;
  int64_t size_ = 0;
};

}  // namespace nnferry::kernels
