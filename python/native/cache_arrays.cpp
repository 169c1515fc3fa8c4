#include "cache_arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

namespace nnferry::python {

namespace nb = nanobind;

struct CacheView {
  struct Exported {
    int64_t offset;
    Tensor tensor;
  };

  std::unique_ptr<engine::WritableCache> memory;
  std::vector<Exported> arrays;

  const Tensor* at(int64_t offset) const {
    const auto found = std::ranges::find(arrays, offset, &Exported::offset);
    return found != arrays.end() ? &found->tensor : nullptr;
  }
};

namespace {

// By the address of their memory. Never destroyed, since arrays may outlive static objects.
auto& live_views = *new std::map<const char*, CacheView*>;

void release_view(void* pointer) noexcept {
  const std::unique_ptr<CacheView> view(static_cast<CacheView*>(pointer));
  live_views.erase(view->memory->data());
}

// In bytes. A block of a cache is made of its last axes.
int64_t stride_of(const Tensor& cache, int64_t axis) {
  const SpacedBytes& blocks = *cache.spaced();
  const int64_t dense = element_count(cache.shape(), axis + 1, cache.rank()) * byte_width(cache.dtype());
  return dense < blocks.block_size ? dense : dense / blocks.block_size * blocks.pitch;
}

bool has_same_layout(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.spaced()->blocks == b.spaced()->blocks &&
         a.spaced()->pitch == b.spaced()->pitch;
}

}  // namespace

nb::object tuple_of_sizes(const Ints& sizes) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(sizes)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(sizes[axis]).release().ptr());
  return tuple;
}

bool CacheExporter::try_map(const std::shared_ptr<engine::CachePages>& pages) {
  if (view_) return &view_->memory->pages() == pages.get();
  auto view = std::make_unique<CacheView>(CacheView{engine::WritableCache::of(pages)});
  if (!view->memory) return false;
  const nb::capsule owner(view.get(), release_view);
  view_ = view.release();
  live_views[view_->memory->data()] = view_;
  const auto size = static_cast<size_t>(pages->size());
  place_.buffer = nb::cast(nb::ndarray<nb::numpy, uint8_t>(view_->memory->data(), {size}, owner));
  return true;
}

const CacheExporter::Place* CacheExporter::place_of(const Tensor& tensor) {
  const auto* rows = dynamic_cast<const engine::CacheRows*>(tensor.spaced());
  if (!rows || !try_map(rows->pages)) return nullptr;
  // A Reshape outside the growing stage may have mixed the blocks with their rows.
  int64_t outer = 1;
  for (int64_t axis = 0; outer < rows->blocks; ++axis) outer *= tensor.shape()[axis];
  place_.offset = rows->data - rows->pages->data();
  // Two outputs with the same rows must not share them.
  if (outer != rows->blocks || view_->at(place_.offset)) return nullptr;
  if (view_->arrays.empty() || !has_same_layout(view_->arrays.back().tensor, tensor)) {
    Ints strides;
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) strides.push_back(stride_of(tensor, axis));
    place_.shape = tuple_of_sizes(tensor.shape());
    place_.strides = tuple_of_sizes(strides);
  }
  view_->arrays.push_back({place_.offset, tensor});
  return &place_;
}

const Tensor* CacheImporter::find(DType dtype, const Py_buffer& array) {
  const auto* address = static_cast<const char*>(array.buf);
  auto after = live_views.upper_bound(address);
  if (after == live_views.begin()) return nullptr;
  const auto [start, view] = *--after;
  const Tensor* tensor = view->at(address - start);
  if (!tensor || tensor->dtype() != dtype || tensor->rank() != array.ndim) return nullptr;
  for (int axis = 0; axis < array.ndim; ++axis) {
    const int64_t size = array.shape[axis];
    if (size != tensor->shape()[axis] || (size > 1 && array.strides[axis] != stride_of(*tensor, axis)))
      return nullptr;
  }
  const auto [entry, is_new] = is_unwritten_.try_emplace(view);
  if (is_new) entry->second = !view->memory->may_have_been_written();
  return entry->second ? tensor : nullptr;
}

}  // namespace nnferry::python
