#include "cache_arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <map>
#include <memory>

#include "engine/exec/cache_pages.h"

namespace nnferry::python {

namespace nb = nanobind;

struct CacheView {
  struct Exported {
    Tensor tensor;
    Ints strides;
  };

  std::unique_ptr<engine::WritableCache> memory;
  std::unordered_map<int64_t, Exported> arrays;  // by offset
};

namespace {

// By the address of their memory. Never destroyed, since arrays may outlive static objects.
std::map<const char*, CacheView*>& live_views() {
  static auto& views = *new std::map<const char*, CacheView*>;
  return views;
}

void release_view(void* pointer) noexcept {
  const std::unique_ptr<CacheView> view(static_cast<CacheView*>(pointer));
  live_views().erase(view->memory->data());
}

// In bytes. Nothing unless a block is made of whole axes.
std::optional<Ints> strides_of(const Tensor& tensor, const SpacedBytes& blocks) {
  Ints strides(tensor.rank());
  int64_t stride = byte_width(tensor.dtype());
  bool is_inside_block = true;
  for (int64_t axis = tensor.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= tensor.shape()[axis];
    if (is_inside_block && stride == blocks.block_size) {
      stride = blocks.pitch;
      is_inside_block = false;
    }
  }
  return is_inside_block ? std::nullopt : std::optional(strides);
}

}  // namespace

std::optional<CacheExporter::Place> CacheExporter::place_of(const Tensor& tensor) {
  const auto* rows = dynamic_cast<const engine::CacheRows*>(tensor.spaced());
  if (!rows) return std::nullopt;
  if (!view_) {
    auto view = std::make_unique<CacheView>(CacheView{engine::WritableCache::of(rows->pages)});
    if (!view->memory) return std::nullopt;
    const nb::capsule owner(view.get(), release_view);
    view_ = view.release();
    live_views()[view_->memory->data()] = view_;
    const auto size = static_cast<size_t>(rows->pages->size());
    buffer_ = nb::cast(nb::ndarray<nb::numpy, uint8_t>(view_->memory->data(), {size}, owner));
  }
  if (&view_->memory->pages() != rows->pages.get()) return std::nullopt;
  const std::optional<Ints> strides = strides_of(tensor, *rows);
  const int64_t offset = rows->data - rows->pages->data();
  // Two outputs with the same rows must not share them.
  if (!strides || !view_->arrays.try_emplace(offset, CacheView::Exported{tensor, *strides}).second)
    return std::nullopt;
  return Place{buffer_, offset, *strides};
}

const Tensor* CacheImporter::find(DType dtype, const Py_buffer& array) {
  const auto* address = static_cast<const char*>(array.buf);
  auto after = live_views().upper_bound(address);
  if (after == live_views().begin()) return nullptr;
  const auto [start, view] = *--after;
  const auto found = view->arrays.find(address - start);
  if (found == view->arrays.end()) return nullptr;
  const auto& [tensor, strides] = found->second;
  if (tensor.dtype() != dtype || tensor.rank() != array.ndim) return nullptr;
  for (int axis = 0; axis < array.ndim; ++axis) {
    const int64_t size = array.shape[axis];
    if (size != tensor.shape()[axis] || (size > 1 && array.strides[axis] != strides[axis])) return nullptr;
  }
  const auto [entry, is_new] = is_unwritten_.try_emplace(view);
  if (is_new) entry->second = !view->memory->may_have_been_written();
  return entry->second ? &tensor : nullptr;
}

}  // namespace nnferry::python
