#pragma once

#include <cstdint>
#include <memory>
#include <new>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

constexpr int64_t kFloatsPerCacheLine = 16;
constexpr int64_t kHugePageBytes = 2 << 20;

constexpr int64_t in_cache_lines(int64_t bytes) {
  return round_up(bytes, kFloatsPerCacheLine * int64_t{sizeof(float)});
}

// Uninitialized floats that start on a cache line.
class FloatBuffer {
 public:
  FloatBuffer() = default;
  explicit FloatBuffer(int64_t size);

  // A part of this buffer, which must outlive it. `first` is a multiple of a cache line.
  FloatBuffer part(int64_t first, int64_t size) {
    FloatBuffer view;
    view.data_ = {data() + first, Release{false}};
    view.size_ = size;
    return view;
  }

  float* data() { return data_.get(); }
  const float* data() const { return data_.get(); }
  int64_t size() const { return size_; }

 private:
  static constexpr std::align_val_t kAlignment{kFloatsPerCacheLine * sizeof(float)};
  struct Release {
    bool owns;
    void operator()(float* data) const {
      if (owns) operator delete[](data, kAlignment);
    }
  };

  std::unique_ptr<float[], Release> data_{nullptr, Release{true}};
  int64_t size_ = 0;
};

}  // namespace nnferry::kernels
