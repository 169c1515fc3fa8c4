#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "opset/forms/bounds.h"

namespace nnferry::opset {

// While one exists, its thread scans or casts each large constant only once. The search for one node's form
// asks hundreds of times.
class ConstantCache {
 public:
  ConstantCache();
  ~ConstantCache();
  ConstantCache(const ConstantCache&) = delete;
  ConstantCache& operator=(const ConstantCache&) = delete;

  // These also work without a cache.
  static Bounds bounds(const Tensor& constant);
  static Tensor cast(const Tensor& constant, DType to);

 private:
  struct Entry {
    Tensor constant;  // keeps its address from being used again
    std::optional<Bounds> bounds;
    std::map<DType, Tensor> casts;
  };
  // Null if the constant is small, or there is no cache.
  static Entry* entry_for(const Tensor& constant);

  ConstantCache* outer_;
  std::map<std::tuple<const void*, int64_t, DType>, Entry> entries_;  // by address, size and type
};

}  // namespace nnferry::opset
