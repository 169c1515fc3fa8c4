#include "opset/forms/constant_cache.h"

#include <utility>

namespace nnferry::opset {
namespace {

constexpr int64_t kLeastCachedSize = 4096;

thread_local ConstantCache* current_constant_cache = nullptr;

}  // namespace

ConstantCache::ConstantCache() : outer_(std::exchange(current_constant_cache, this)) {}

ConstantCache::~ConstantCache() { current_constant_cache = outer_; }

ConstantCache::Entry* ConstantCache::entry_for(const Tensor& constant) {
  if (current_constant_cache == nullptr || constant.size() < kLeastCachedSize) return nullptr;
  if (constant.dtype() == DType::kString) return nullptr;
  const std::tuple<const void*, int64_t, DType> key = {constant.raw().data(), constant.size(),
                                                       constant.dtype()};
  return &current_constant_cache->entries_.try_emplace(key, Entry{constant}).first->second;
}

Bounds ConstantCache::bounds(const Tensor& constant) {
  Entry* entry = entry_for(constant);
  if (entry == nullptr) return bounds_of_constant(constant);
  if (!entry->bounds) entry->bounds = bounds_of_constant(constant);
  return *entry->bounds;
}

Tensor ConstantCache::cast(const Tensor& constant, DType to) {
  Entry* entry = entry_for(constant);
  if (entry == nullptr) return constant.cast(to);
  if (!entry->casts.contains(to)) entry->casts.emplace(to, constant.cast(to));
  return entry->casts.at(to).reshaped(constant.shape());
}

}  // namespace nnferry::opset
