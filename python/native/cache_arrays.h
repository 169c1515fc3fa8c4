#pragma once

// A decoder's key-value caches cross to Python and back without a copy. Their arrays behave as if each owned
// its memory, since those of one run lie in a copy-on-write view of the engine's pages. All this needs the
// GIL.

#include <nanobind/nanobind.h>

#include <memory>
#include <unordered_map>

#include "base/tensors/tensor.h"
#include "engine/exec/cache_pages.h"

namespace nnferry::python {

struct CacheView;

nanobind::object tuple_of_sizes(const Ints& sizes);

// For the outputs of one run.
class CacheExporter {
 public:
  // Where a tensor lies in `buffer`, a NumPy array that keeps it alive.
  struct Place {
    nanobind::object buffer;
    int64_t offset = 0;
    nanobind::object shape;
    nanobind::object strides;
  };

  // Null if the tensor must be copied. It is valid until the next call.
  const Place* place_of(const Tensor& tensor);

 private:
  bool try_map(const std::shared_ptr<engine::CachePages>& pages);

  CacheView* view_ = nullptr;
  Place place_;
};

// For the inputs of one run.
class CacheImporter {
 public:
  // The tensor that was exported as this array, unless that has been changed since.
  const Tensor* find(DType dtype, const Py_buffer& array);

 private:
  std::unordered_map<const CacheView*, bool> is_unwritten_;
};

}  // namespace nnferry::python
